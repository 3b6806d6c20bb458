# Five copies of a small HTTP server, spread evenly over every cluster of a fleet. Apply it to the hub.
# The image `host` means "a program of this machine", for the process runtime. Simulated nodes take any image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 5
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: web
          image: host
          command:
            - node
            - --eval
            - |
              const server = require("node:http").createServer((request, response) => response.end("Hello\n"));
              server.listen(8080, process.env.POD_IP);
              process.on("SIGTERM", () => server.close());
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: web
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: web }
  placement:
    # With no affinity every cluster takes part, and with no weights they all weigh the same.
    replicaScheduling:
      replicaSchedulingType: Divided

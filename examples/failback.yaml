# Three replicas over all clusters, which return to a cluster that has recovered.
# For a hub with the process runtime; see docs/fleet-rollouts.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: 3
  selector:
    matchLabels: { app: search }
  template:
    metadata:
      labels: { app: search }
    spec:
      containers:
        - name: web
          image: host
          command:
            - node
            - --eval
            - |
              const { POD_IP, REPLY = "Hello" } = process.env;
              const server = require("node:http").createServer((request, response) => response.end(REPLY + "\n"));
              server.listen(8080, POD_IP);
              process.on("SIGTERM", () => server.close());
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
          readinessProbe:
            httpGet: { path: /, port: 8080 }
            periodSeconds: 1
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata:
  name: search
  annotations:
    flotilla.dev/failback: "true"
    # Short, so that the example is quick. The default is 60.
    flotilla.dev/failback-after-seconds: "3"
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: search }
  placement:
    replicaScheduling:
      replicaSchedulingType: Divided

# One replica, in eu while eu can be used and otherwise in us.
# For a hub with the process runtime; see docs/fleet-rollouts.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
spec:
  replicas: 1
  selector:
    matchLabels: { app: ledger }
  template:
    metadata:
      labels: { app: ledger }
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
  name: ledger
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: ledger }
  placement:
    clusterAffinities:
      - { affinityName: primary, clusterNames: [eu] }
      - { affinityName: backup, clusterNames: [us] }

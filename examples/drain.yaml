# One replica, with a budget that `kubectl drain` would wait on for ever. For the process runtime; see docs/safe-changes.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: solo
spec:
  replicas: 1
  selector:
    matchLabels: { app: solo }
  template:
    metadata:
      labels: { app: solo }
    spec:
      containers:
        - name: web
          image: host
          command:
            - node
            - --eval
            - |
              const { POD_IP, REPLY } = process.env;
              const server = require("node:http").createServer((request, response) => response.end(REPLY + "\n"));
              server.listen(8080, POD_IP);
              process.on("SIGTERM", () => server.close());
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - name: REPLY
              valueFrom: { fieldRef: { fieldPath: spec.nodeName } }
          readinessProbe:
            httpGet: { path: /, port: 8080 }
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: solo
spec:
  selector: { app: solo }
  ports:
    - { port: 8080 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: solo
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: solo }

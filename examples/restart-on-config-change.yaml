# A Deployment whose pods roll when their ConfigMap changes. For the process runtime; see docs/safe-changes.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: greeter
data:
  greeting: Hello
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: greeter
  annotations:
    flotilla.dev/restart-on-config-change: "true"
spec:
  replicas: 2
  selector:
    matchLabels: { app: greeter }
  template:
    metadata:
      labels: { app: greeter }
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
              valueFrom: { configMapKeyRef: { name: greeter, key: greeting } }
          readinessProbe:
            httpGet: { path: /, port: 8080 }
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: greeter
spec:
  selector: { app: greeter }
  ports:
    - { port: 8080 }

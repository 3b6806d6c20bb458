# Three copies of a small HTTP server behind a Service, for the process runtime: `npm start` applies this file.
# The image `host` means "a program of this machine". Each pod has a loopback address of its own to listen on.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
spec:
  replicas: 3
  selector:
    matchLabels: { app: hello }
  template:
    metadata:
      labels: { app: hello }
    spec:
      containers:
        - name: hello
          image: host
          command:
            - node
            - --eval
            - |
              const { POD_NAME, POD_IP } = process.env;
              const server = require("node:http").createServer((request, response) => {
                response.end(`Hello from ${POD_NAME}\n`);
              });
              server.listen(8080, POD_IP, () => console.log(`listening on ${POD_IP}:8080`));
              process.on("SIGTERM", () => server.close());
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
          ports:
            - { name: http, containerPort: 8080 }
          readinessProbe:
            httpGet: { path: /, port: http }
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: hello
spec:
  type: NodePort
  selector: { app: hello }
  ports:
    - { name: http, port: 8080, targetPort: http }

# A server in every cluster, whose changes go to eu first. For a hub with the process runtime; see docs/fleet-rollouts.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
spec:
  replicas: 1
  selector:
    matchLabels: { app: store }
  template:
    metadata:
      labels: { app: store }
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
  name: store
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: store }
  placement:
    replicaScheduling:
      replicaSchedulingType: Duplicated
---
apiVersion: fleet.flotilla.dev/v1alpha1
kind: RolloutPolicy
metadata:
  name: store
spec:
  resourceSelectors:
    - { apiVersion: apps/v1, kind: Deployment, name: store }
  stages:
    - name: canary
      clusters: { clusterNames: [eu] }
      # Short, so that the example is quick. Give a real service long enough to show its faults.
      settleSeconds: 3
    # With no clusters, a stage takes all that remain.
    - name: rest
      maxConcurrent: 2
      approval: true
  progressDeadlineSeconds: 120
  onFailure: Rollback

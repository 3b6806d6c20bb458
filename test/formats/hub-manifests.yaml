# What the recorded hub holds: divided replicas with an override and a dependency, and a workload that rolls out in stages.
apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
data: { colour: blue }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: 3
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers:
        - name: web
          image: 127.0.0.1:5000/web:1
          envFrom: [{ configMapRef: { name: settings } }]
---
apiVersion: policy.karmada.io/v1alpha1
kind: OverridePolicy
metadata: { name: web }
spec:
  resourceSelectors: [{ apiVersion: apps/v1, kind: Deployment, name: web }]
  overrideRules:
    - targetCluster: { clusterNames: [us] }
      overriders:
        imageOverrider: [{ component: Tag, operator: replace, value: "2" }]
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: web }
spec:
  resourceSelectors: [{ apiVersion: apps/v1, kind: Deployment, name: web }]
  propagateDeps: true
  placement:
    replicaScheduling: { replicaSchedulingType: Divided }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: store }
spec:
  replicas: 1
  selector: { matchLabels: { app: store } }
  template:
    metadata: { labels: { app: store } }
    spec:
      containers: [{ name: web, image: "127.0.0.1:5000/web:1" }]
---
apiVersion: policy.karmada.io/v1alpha1
kind: PropagationPolicy
metadata: { name: store }
spec:
  resourceSelectors: [{ apiVersion: apps/v1, kind: Deployment, name: store }]
  placement:
    replicaScheduling: { replicaSchedulingType: Duplicated }
---
apiVersion: fleet.flotilla.dev/v1alpha1
kind: RolloutPolicy
metadata: { name: store }
spec:
  resourceSelectors: [{ apiVersion: apps/v1, kind: Deployment, name: store }]
  stages:
    - { name: canary, clusters: { clusterNames: [eu] } }
    - { name: rest, approval: true }

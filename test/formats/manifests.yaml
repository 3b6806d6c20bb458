# What the fixtures hold, beside all that a new cluster has.
apiVersion: v1
kind: Namespace
metadata: { name: shop }
---
apiVersion: v1
kind: Secret
metadata: { namespace: shop, name: password }
stringData: { value: only for tests }
---
apiVersion: v1
kind: ServiceAccount
metadata: { namespace: shop, name: robot }
---
# A token that never expires, signed by the stored key.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  namespace: shop
  name: robot
  annotations: { kubernetes.io/service-account.name: robot }
---
apiVersion: v1
kind: ConfigMap
metadata: { namespace: shop, name: settings }
data: { text: "two\nlines, é and 🚢" }
binaryData: { bytes: AP8= }
---
apiVersion: v1
kind: Service
metadata: { namespace: shop, name: web }
spec:
  type: NodePort
  selector: { app: web }
  ports: [{ port: 80, nodePort: 30080 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { namespace: shop, name: web }
spec:
  replicas: 2
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec: { containers: [{ name: main, image: "127.0.0.1:5000/web:1" }] }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { namespace: shop, name: db }
spec:
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec: { containers: [{ name: main, image: "127.0.0.1:5000/db:1" }] }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { namespace: shop, name: logs }
spec:
  selector: { matchLabels: { app: logs } }
  template:
    metadata: { labels: { app: logs } }
    spec: { containers: [{ name: main, image: "127.0.0.1:5000/logs:1" }] }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Widget, plural: widgets }
  versions:
    - name: v1
      served: true
      storage: true
      schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } }
---
apiVersion: example.com/v1
kind: Widget
metadata: { namespace: shop, name: large }
spec: { count: 4611686018427387905 }

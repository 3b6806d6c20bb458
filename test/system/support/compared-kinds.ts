/**
 * For each kind: where it is served, a small valid object, and `variants`, which are merge patches to that object.
 * Each variant is tried as a create and as an update, and most are wrong as one or as both.
 */
import { ruleFor } from "../../support/webhooks.ts";

const labels = { app: "web" };
const containers = [{ name: "web", image: "web:1", ports: [{ containerPort: 80 }] }];
const workload = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
const job = { template: { spec: { containers, restartPolicy: "Never" } } };
const otherSelector = { selector: { matchLabels: { app: "other" } } };

function kind(apiVersion, name, plural, object, variants) {
  return { apiVersion, kind: name, plural, namespaced: true, object, variants };
}

function withSpec(apiVersion, name, plural, spec, variants) {
  const wrapped = variants.map((variant) => ({ spec: variant }));
  return kind(apiVersion, name, plural, { spec }, wrapped);
}

const clusterWide = (entry, name) => ({ ...entry, namespaced: false, name });

const ADMISSION = "admissionregistration.k8s.io/v1";
const rule = ruleFor("nothings", { group: "example.com" });
const webhook = {
  name: "a.example.com",
  admissionReviewVersions: ["v1"],
  sideEffects: "None",
  clientConfig: { service: { namespace: "default", name: "hook" } },
  rules: [rule],
};
const conditions = (...expressions) => ({
  matchConditions: expressions.map((expression) => ({ name: "c", expression })),
});
const webhookVariants = [
  { name: "two.parts", sideEffects: "Some", timeoutSeconds: 0, failurePolicy: "Maybe", matchPolicy: "Loose" },
  { name: "", sideEffects: undefined, admissionReviewVersions: [], clientConfig: {} },
  { admissionReviewVersions: ["v9", "v9", "V1"], reinvocationPolicy: "Always" },
  { clientConfig: { url: "https://127.0.0.1:1/ok", caBundle: "YQ==" } },
  { clientConfig: { url: "http://user@127.0.0.1/?a#b" } },
  { clientConfig: { url: "https://127.0.0.1:port/" } },
  { clientConfig: { service: { namespace: "", name: "", port: 0, path: "a//B" } } },
  { rules: [{}, { apiGroups: ["*", ""], apiVersions: ["*", ""], operations: ["*", "GET"], scope: "All" }] },
  {
    rules: [
      ["*", "pods"],
      ["pods", "*"],
      ["*/*", ""],
      ["a/*", "a/b", "*/c", "d/c"],
    ].map((resources) => ({ ...rule, resources })),
  },
  {
    objectSelector: { matchLabels: { "a b": "c" } },
    namespaceSelector: { matchExpressions: [{ key: "a", operator: "In" }] },
  },
  conditions("request.userInfo.username != 'a' && authorizer.path('/').check('get').allowed()"),
  conditions("", "1", "params.a == 1", "object.flag", "request.uid == 'a'"),
].map((variant) => ({ webhooks: [{ ...webhook, ...variant }] }));

const admissionKinds = [
  ...["Mutating", "Validating"].map((phase) =>
    kind(
      ADMISSION,
      `${phase}WebhookConfiguration`,
      `${phase.toLowerCase()}webhookconfigurations`,
      { webhooks: [webhook] },
      [...webhookVariants, { webhooks: [webhook, webhook] }],
    ),
  ),
  withSpec(
    ADMISSION,
    "ValidatingAdmissionPolicy",
    "validatingadmissionpolicies",
    { matchConstraints: { resourceRules: [rule] }, validations: [{ expression: "true" }] },
    [
      { matchConstraints: null, validations: null, failurePolicy: "Maybe" },
      {
        matchConstraints: { resourceRules: null, excludeResourceRules: [{ ...rule, resourceNames: ["a", "a", ".."] }] },
      },
      { paramKind: {} },
      { paramKind: { apiVersion: "A_/1", kind: "a b" } },
      { paramKind: { apiVersion: "v1", kind: "ConfigMap" }, ...conditions("params != null") },
      {
        validations: [
          { expression: " ", message: "a\nb", reason: "No" },
          { expression: "1", messageExpression: "2" },
        ],
      },
      { validations: [{ expression: "true", reason: "Unauthorized", message: " " }, { expression: "true ||\nfalse" }] },
      { validations: [{ expression: "true", messageExpression: "object.metadata.name" }] },
      { validations: [{ expression: "true", messageExpression: "authorizer.path('/').check('get').reason()" }] },
      {
        variables: [
          { name: "a-b", expression: "variables.z" },
          { name: "", expression: "" },
          { name: "if", expression: "1" },
        ],
      },
      { variables: [{ name: "a", expression: "true" }], ...conditions("variables.a") },
      { variables: [{ name: "a", expression: "object.a" }], validations: [{ expression: "variables.a" }] },
      {
        variables: [
          { name: "a", expression: "1" },
          { name: "a", expression: "2" },
        ],
      },
      {
        auditAnnotations: [
          { key: "a b", valueExpression: "1" },
          { key: "a b", valueExpression: "" },
          { key: "c", valueExpression: "null" },
        ],
      },
    ],
  ),
  withSpec(
    ADMISSION,
    "ValidatingAdmissionPolicyBinding",
    "validatingadmissionpolicybindings",
    { policyName: "p", validationActions: ["Deny"] },
    [
      { policyName: null, validationActions: null, paramRef: {} },
      { policyName: "P", validationActions: ["Deny", "Warn", "Deny", "Shout"] },
      { paramRef: { name: "..", selector: { matchLabels: { "a b": "c" } }, parameterNotFoundAction: "Shrug" } },
      { paramRef: { name: "a", parameterNotFoundAction: "Allow" }, matchResources: { resourceRules: [rule] } },
    ],
  ),
].map((entry) => clusterWide(entry));

export const COMPARED_KINDS = [
  kind("v1", "ConfigMap", "configmaps", { data: { a: "1" } }, [{ data: { "a b": "" } }, { binaryData: { a: "YQ==" } }]),
  kind("v1", "Secret", "secrets", { stringData: { a: "1" } }, [{ type: "kubernetes.io/tls" }, { data: { a: "?" } }]),
  kind("v1", "ServiceAccount", "serviceaccounts", {}, [{ metadata: { labels: { "-": "-" }, finalizers: ["a b"] } }]),
  withSpec("v1", "Pod", "pods", { containers }, [
    { containers: [] },
    { restartPolicy: "Often", dnsPolicy: "None" },
    { containers: [{ name: "A", image: "a", resources: { requests: { cpu: "2" }, limits: { cpu: "1" } } }] },
    { containers: [{ name: "web", image: "web", resources: { limits: { memory: "1.5Gi", cpu: "0.5" } } }] },
    { activeDeadlineSeconds: 5 },
  ]),
  withSpec("v1", "Service", "services", { selector: labels, ports: [{ port: 80 }] }, [
    { ports: [{ port: 0 }, { port: 1, protocol: "ICMP" }] },
    { type: "ExternalName" },
    { sessionAffinity: "ClientIP" },
  ]),
  withSpec(
    "v1",
    "PersistentVolumeClaim",
    "persistentvolumeclaims",
    { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    [{ accessModes: ["Any"] }, { volumeMode: "Block" }],
  ),
  withSpec("v1", "LimitRange", "limitranges", { limits: [{ type: "Container", max: { cpu: "1" } }] }, [
    { limits: [{ type: "Pod", min: { cpu: "2" }, max: { cpu: "1" } }] },
  ]),
  withSpec("v1", "ResourceQuota", "resourcequotas", { hard: { pods: "10" } }, [
    { hard: { pods: "-1" }, scopes: ["No"] },
  ]),
  withSpec("apps/v1", "Deployment", "deployments", workload, [
    otherSelector,
    { replicas: -1, strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: "0%" } } },
    { strategy: { type: "Recreate" } },
  ]),
  withSpec("apps/v1", "ReplicaSet", "replicasets", workload, [otherSelector, { minReadySeconds: -1 }]),
  withSpec("apps/v1", "StatefulSet", "statefulsets", workload, [{ podManagementPolicy: "Parallel" }, { replicas: 3 }]),
  withSpec("apps/v1", "DaemonSet", "daemonsets", workload, [{ updateStrategy: { type: "Never" } }]),
  withSpec("batch/v1", "Job", "jobs", job, [{ completionMode: "Indexed", parallelism: 2 }, { backoffLimit: -1 }]),
  withSpec("batch/v1", "CronJob", "cronjobs", { schedule: "@daily", jobTemplate: { spec: job } }, [
    { schedule: "61 * * * *", timeZone: "Nowhere" },
    { concurrencyPolicy: "Forbid" },
  ]),
  withSpec(
    "autoscaling/v2",
    "HorizontalPodAutoscaler",
    "horizontalpodautoscalers",
    { maxReplicas: 3, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" } },
    [{ minReplicas: 4 }, { behavior: { scaleDown: { selectPolicy: "Min" } } }],
  ),
  withSpec("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", { minAvailable: 1 }, [
    { maxUnavailable: "120%" },
  ]),
  withSpec("networking.k8s.io/v1", "Ingress", "ingresses", { rules: [{ host: "a.example.com" }] }, [
    { rules: [{ host: "10.0.0.1", http: { paths: [{ path: "a", backend: {} }] } }] },
  ]),
  withSpec("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", { egress: [{ ports: [{ port: 53 }] }] }, [
    { ingress: [{ from: [{ ipBlock: { cidr: "10.0.0.0/8", except: ["11.0.0.0/9"] } }] }] },
  ]),
  withSpec("coordination.k8s.io/v1", "Lease", "leases", { holderIdentity: "a" }, [{ leaseDurationSeconds: 0 }]),
  kind(
    "rbac.authorization.k8s.io/v1",
    "RoleBinding",
    "rolebindings",
    { roleRef: { kind: "Role", name: "a" }, subjects: [{ kind: "User", name: "ann" }] },
    [{ roleRef: { name: "b" } }, { subjects: [{ kind: "Robot", name: "" }] }],
  ),
  clusterWide(
    kind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", { value: 5 }, [{ value: 2_000_000_000 }]),
  ),
  clusterWide(
    kind("storage.k8s.io/v1", "StorageClass", "storageclasses", { provisioner: "a" }, [{ reclaimPolicy: "Recycle" }]),
  ),
  ...admissionKinds,
  clusterWide(
    withSpec(
      "apiregistration.k8s.io/v1",
      "APIService",
      "apiservices",
      { group: "example.com", version: "v1", groupPriorityMinimum: 1, versionPriority: 1 },
      [
        { group: null, version: "V2", groupPriorityMinimum: 0, versionPriority: 1001 },
        { caBundle: "YQ==", insecureSkipTLSVerify: true },
        { service: { port: 0 }, caBundle: "YQ==", insecureSkipTLSVerify: true },
        { service: { namespace: "default", name: "api" } },
      ],
    ),
    "v1.example.com",
  ),
];

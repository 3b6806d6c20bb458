/** Under Kubernetes' own domains, a node may set only these labels. Others can steer sensitive pods onto it. */
const OWN_LABELS = new Set([
  "kubernetes.io/hostname",
  "kubernetes.io/os",
  "kubernetes.io/arch",
  "beta.kubernetes.io/os",
  "beta.kubernetes.io/arch",
  "beta.kubernetes.io/instance-type",
  "topology.kubernetes.io/zone",
  "topology.kubernetes.io/region",
  "failure-domain.beta.kubernetes.io/zone",
  "failure-domain.beta.kubernetes.io/region",
]);
const RESERVED_DOMAIN = /(^|\.)(kubernetes|k8s)\.io\//;
const OWN_DOMAIN = /(^|\.)(kubelet|node)\.kubernetes\.io\//;

/** Whether it takes an administrator to put this label on a Node. */
export function isReservedNodeLabel(key: string): boolean {
  return RESERVED_DOMAIN.test(key) && !OWN_DOMAIN.test(key) && !OWN_LABELS.has(key);
}

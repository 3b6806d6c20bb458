export const HOST = "kubernetes.io/hostname";
export const ZONE = "topology.kubernetes.io/zone";

export function nodeNamed(name, { zone, labels, resources, images, ...spec } = {}) {
  return {
    apiVersion: "v1",
    kind: "Node",
    metadata: { name, labels: { [HOST]: name, ...(zone && { [ZONE]: zone }), ...labels } },
    spec,
    status: { allocatable: { cpu: "4", memory: "8Gi", pods: "110", ...resources }, images },
  };
}

/** Options that are not named here go into the spec. */
export function podNamed(
  name,
  { cpu, memory, app, labels, namespace = "default", metadata, status, container, ...spec } = {},
) {
  const requests = { ...(cpu && { cpu }), ...(memory && { memory }) };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, namespace, labels: { ...(app && { app }), ...labels }, ...metadata },
    spec: { containers: [{ name: "main", image: "app", resources: { requests }, ...container }], ...spec },
    status,
  };
}

export function near(app, topologyKey, more) {
  return { labelSelector: { matchLabels: { app } }, topologyKey, ...more };
}

export const attractedTo = (...terms) => ({ podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } });
export const repelledBy = (...terms) => ({
  podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms },
});

export function spreadOver(app, topologyKey, more) {
  return [near(app, topologyKey, { maxSkew: 1, whenUnsatisfiable: "DoNotSchedule", ...more })];
}

export function mounting(...claimNames) {
  return claimNames.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } }));
}

export function storageClassNamed(name, more) {
  const defaults = { provisioner: "example.com/disks", volumeBindingMode: "WaitForFirstConsumer" };
  return { apiVersion: "storage.k8s.io/v1", kind: "StorageClass", metadata: { name }, ...defaults, ...more };
}

export function claimNamed(name, { annotations, ...spec } = {}) {
  const bound = spec.volumeName && { "pv.kubernetes.io/bind-completed": "yes" };
  const defaults = {
    accessModes: ["ReadWriteOnce"],
    storageClassName: "late",
    resources: { requests: { storage: "1Gi" } },
  };
  const metadata = { name, namespace: "default", annotations: { ...bound, ...annotations } };
  return { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec: { ...defaults, ...spec } };
}

export function volumeNamed(name, { on, labels, ...spec } = {}) {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: HOST, operator: "In", values: [on] }] }];
  return {
    apiVersion: "v1",
    kind: "PersistentVolume",
    metadata: { name, labels },
    spec: {
      accessModes: ["ReadWriteOnce"],
      storageClassName: "late",
      capacity: { storage: "1Gi" },
      csi: { driver: "example.com", volumeHandle: name },
      nodeAffinity: on && { required: { nodeSelectorTerms } },
      ...spec,
    },
    status: { phase: "Available" },
  };
}

/** The object as if a server had stored it, for tests that use none. */
export function stored(object) {
  return { ...object, metadata: { uid: object.metadata.name, ...object.metadata } };
}

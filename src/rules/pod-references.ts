import type { Container, PersistentVolume, Pod, Volume } from "../api/types/core-v1.ts";
import { valueAt } from "../api/values.ts";

export const MIRROR_ANNOTATION = "kubernetes.io/config.mirror";

type Names = (string | undefined)[];

/** The volume sources that name a Secret in a `secretRef`. */
const SOURCES_WITH_SECRET = ["cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"];
/** The Secrets of a CSI volume that its node uses. The others are for the driver's controller alone. */
const NODE_SIDE_CSI_SECRETS = ["nodePublishSecretRef", "nodeStageSecretRef", "nodeExpandSecretRef"];

/** For each resource, the names of its objects that a pod uses. They are all in the pod's namespace. */
export const POD_REFERENCES = {
  serviceaccounts: ({ spec }: Pod): Names => [spec.serviceAccountName],
  secrets: (pod: Pod): Names => [
    ...(pod.spec.imagePullSecrets ?? []).map(({ name }) => name),
    ...containersOf(pod).flatMap(({ env = [], envFrom = [] }) => [
      ...env.map(({ valueFrom }) => valueFrom?.secretKeyRef?.name),
      ...envFrom.map(({ secretRef }) => secretRef?.name),
    ]),
    ...(pod.spec.volumes ?? []).flatMap(secretsOfVolume),
  ],
  configmaps: (pod: Pod): Names => [
    ...containersOf(pod).flatMap(({ env = [], envFrom = [] }) => [
      ...env.map(({ valueFrom }) => valueFrom?.configMapKeyRef?.name),
      ...envFrom.map(({ configMapRef }) => configMapRef?.name),
    ]),
    ...(pod.spec.volumes ?? []).flatMap(({ configMap, projected }) =>
      [configMap, ...(projected?.sources ?? []).map((source) => source.configMap)].map((ref) => ref?.name),
    ),
  ],
  persistentvolumeclaims: ({ metadata, spec }: Pod): Names =>
    (spec.volumes ?? []).map(({ name, ephemeral, persistentVolumeClaim }) =>
      ephemeral ? `${metadata.name}-${name}` : persistentVolumeClaim?.claimName,
    ),
  resourceclaims: ({ spec, status }: Pod): Names => [
    ...(spec.resourceClaims ?? []).map((claim) => claim.resourceClaimName),
    ...(status?.resourceClaimStatuses ?? []).map((claim) => claim.resourceClaimName),
    status?.extendedResourceClaimStatus?.resourceClaimName,
  ],
} as const;

export type ReferencedResource = keyof typeof POD_REFERENCES;

function containersOf({ spec }: Pod): Pick<Container, "env" | "envFrom">[] {
  return [...(spec.initContainers ?? []), ...(spec.containers ?? []), ...(spec.ephemeralContainers ?? [])];
}

function secretsOfVolume(volume: Volume): Names {
  const inSources = SOURCES_WITH_SECRET.map((source) => valueAt(volume, [source, "secretRef", "name"]));
  return [
    volume.secret?.secretName,
    volume.azureFile?.secretName,
    volume.csi?.nodePublishSecretRef?.name,
    ...(volume.projected?.sources ?? []).map(({ secret }) => secret?.name),
    ...inSources.filter((name) => typeof name === "string"),
  ];
}

/** Whether a node needs this Secret to mount the volume. Unless a reference says otherwise, it is beside the claim. */
export function volumeUsesSecret({ spec }: PersistentVolume, namespace: string | undefined, name: string): boolean {
  const references = [
    ...SOURCES_WITH_SECRET.map((source) => valueAt(spec, [source, "secretRef"])),
    ...NODE_SIDE_CSI_SECRETS.map((field) => valueAt(spec?.csi, [field])),
    { name: spec?.azureFile?.secretName, namespace: spec?.azureFile?.secretNamespace },
  ];
  return references.some(
    (ref) =>
      valueAt(ref, ["name"]) === name && (valueAt(ref, ["namespace"]) || spec?.claimRef?.namespace) === namespace,
  );
}

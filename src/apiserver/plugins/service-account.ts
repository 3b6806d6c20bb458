import {
  type Container,
  type Pod,
  type PodSpec,
  Pods,
  type ProjectedVolumeSource,
  type ServiceAccount,
  ServiceAccounts,
} from "../../api/types/core-v1.ts";
import { randomSuffix } from "../../environment/random.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";
import { allContainers, editOwnContainers } from "../kinds/pods/containers.ts";
import { MIRROR_POD } from "../kinds/pods/spec/annotations.ts";
import { withFields } from "../kinds/validation/defaulting.ts";
import { newPodOf, refusePod } from "./pod-admission.ts";

const VOLUME_PREFIX = "kube-api-access-";
const MOUNT_PATH = "/var/run/secrets/kubernetes.io/serviceaccount";
const ENFORCE_MOUNTABLE_SECRETS = "kubernetes.io/enforce-mountable-secrets";

/** What a client library looks for in a pod. Every pod shares this one object. */
const API_ACCESS: ProjectedVolumeSource = {
  defaultMode: 0o644,
  sources: [
    // An hour and seven seconds: the odd figure marks a token that may be honoured for longer.
    { serviceAccountToken: { expirationSeconds: 3607, path: "token" } },
    { configMap: { name: "kube-root-ca.crt", items: [{ key: "ca.crt", path: "ca.crt" }] } },
    {
      downwardAPI: { items: [{ path: "namespace", fieldRef: { apiVersion: "v1", fieldPath: "metadata.namespace" } }] },
    },
  ],
};

/** Gives each pod an identity that exists, and the credentials to use it. */
export const serviceAccountPlugin: AdmissionPlugin = {
  name: "ServiceAccount",
  resources: ["pods"],
  mutate(admission) {
    const pod = newPodOf(admission);
    if (pod === undefined || isMirror(pod)) return undefined;
    const account = accountOf(pod, admission);
    const { name } = account.metadata;
    const spec = withFields(pod.spec, {
      serviceAccountName: name,
      serviceAccount: name,
      imagePullSecrets: pod.spec.imagePullSecrets ?? account.imagePullSecrets,
    });
    const wantsToken = spec.automountServiceAccountToken ?? account.automountServiceAccountToken ?? true;
    return withFields(pod, { spec: wantsToken ? withToken(spec, admission) : spec });
  },
  validate(admission) {
    const { object, subresource } = admission;
    const pod = subresource === "ephemeralcontainers" && Pods.is(object) ? object : newPodOf(admission);
    if (pod === undefined) return;
    const problem = isMirror(pod) ? mirrorProblem(pod.spec) : secretProblem(pod.spec, accountOf(pod, admission));
    if (problem !== undefined) throw refusePod(pod, problem);
  },
};

function isMirror({ metadata }: Pod): boolean {
  return metadata.annotations?.[MIRROR_POD] !== undefined;
}

function accountOf(pod: Pod, { server, namespace }: Admission): ServiceAccount {
  const name = pod.spec.serviceAccountName ?? "default";
  const account = server.reader.get(ServiceAccounts, { namespace, name });
  if (account !== undefined) return account;
  throw refusePod(pod, `error looking up service account ${namespace}/${name}: serviceaccount "${name}" not found`);
}

function withToken(spec: PodSpec, { server }: Admission): PodSpec {
  const existing = spec.volumes?.find(({ name }) => name.startsWith(VOLUME_PREFIX));
  const name = existing?.name ?? VOLUME_PREFIX + randomSuffix(server.random);
  const mount = { name, readOnly: true, mountPath: MOUNT_PATH };
  const mounted = editOwnContainers(spec, (container): Container => {
    const { volumeMounts = [] } = container;
    return volumeMounts.some(({ mountPath }) => mountPath === MOUNT_PATH)
      ? container
      : { ...container, volumeMounts: [...volumeMounts, mount] };
  });
  if (mounted === spec || existing !== undefined) return mounted;
  return { ...mounted, volumes: [...(spec.volumes ?? []), { name, projected: API_ACCESS }] };
}

/** A node writes its own mirror pods, so they must give it no access that it lacked. */
function mirrorProblem(spec: PodSpec): string | undefined {
  if (spec.serviceAccountName) return "a mirror pod may not reference service accounts";
  const sources = spec.volumes?.flatMap(({ projected }) => projected?.sources ?? []) ?? [];
  if (spec.imagePullSecrets || secretNamesOf(spec).length > 0 || sources.some(({ secret }) => secret))
    return "a mirror pod may not reference secrets";
  return sources.some(({ serviceAccountToken }) => serviceAccountToken)
    ? "a mirror pod may not use ServiceAccountToken volume projections"
    : undefined;
}

/** An account may limit its pods to the Secrets that it lists. */
function secretProblem(spec: PodSpec, { metadata, secrets, imagePullSecrets }: ServiceAccount): string | undefined {
  if (!/^(1|t|true)$/i.test(metadata.annotations?.[ENFORCE_MOUNTABLE_SECRETS] ?? "")) return undefined;
  const unlisted =
    secretNamesOf(spec).find((used) => !secrets?.some(({ name }) => name === used)) ??
    spec.imagePullSecrets?.find((used) => !imagePullSecrets?.some(({ name }) => name === used.name))?.name;
  return (
    unlisted &&
    `secret "${unlisted}" is not allowed because service account ${metadata.name} does not reference that secret`
  );
}

function secretNamesOf(spec: PodSpec): string[] {
  const ofContainers = allContainers(spec).flatMap(({ env = [], envFrom = [] }) => [
    ...env.map(({ valueFrom }) => valueFrom?.secretKeyRef?.name),
    ...envFrom.map(({ secretRef }) => secretRef?.name),
  ]);
  return [...(spec.volumes ?? []).map(({ secret }) => secret?.secretName), ...ofContainers].filter(
    (name) => name !== undefined,
  );
}

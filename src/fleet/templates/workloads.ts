/** What the hub knows about the kinds that run pods. */
import type { ResourceAmounts } from "../../api/fleet/cluster.ts";
import type { ReplicaRequirements, TemplateRef } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import { formatBytes, formatMillis } from "../../api/quantity.ts";
import { DaemonSets, Deployments, ReplicaSets, StatefulSets } from "../../api/types/apps-v1.ts";
import { CronJobs, Jobs } from "../../api/types/batch-v1.ts";
import { type Container, type PodSpec, Pods } from "../../api/types/core-v1.ts";
import { Ingresses } from "../../api/types/networking-v1.ts";
import { POD_REFERENCES } from "../../rules/pod-references.ts";
import { type Amounts, amountsOf, specRequests } from "../../rules/pod-resources.ts";
import { groupKindOf, numberAt, recordsAt, textAt, trueCondition } from "../fields.ts";
import type { KindRef } from "./reference.ts";

const REPLICATED = ["Deployment.apps", "StatefulSet.apps", "ReplicaSet.apps"];

/** Whether the kind keeps `spec.replicas` interchangeable pods running. */
export function isReplicated(kind: KindRef): boolean {
  return REPLICATED.includes(groupKindOf(kind));
}

export function isJob(kind: KindRef): boolean {
  return groupKindOf(kind) === "Job.batch";
}

/** Whether the kind has a count to divide. Every other kind goes whole to each of its members. */
export function hasReplicas(kind: KindRef): boolean {
  return isReplicated(kind) || isJob(kind);
}

/** Whether the kind's pods are there to serve, and not to finish. */
export function keepsPodsRunning(kind: KindRef): boolean {
  return isReplicated(kind) || ["Pod", "DaemonSet.apps"].includes(groupKindOf(kind));
}

export function runsPods(kind: KindRef): boolean {
  return keepsPodsRunning(kind) || isJob(kind) || groupKindOf(kind) === "CronJob.batch";
}

/** Whether pods of an earlier version of the template may still run in a member, going by the summed status. */
export function mayRunOlderPods(template: KubeObject): boolean {
  const isDaemonSet = DaemonSets.is(template);
  if (!isDaemonSet && !Deployments.is(template) && !StatefulSets.is(template)) return false;
  const count = (field: string): number => numberAt(template, "status", field);
  if (count("observedGeneration") < numberAt(template.metadata, "generation")) return true;
  return isDaemonSet
    ? count("updatedNumberScheduled") < count("currentNumberScheduled")
    : count("updatedReplicas") < count("replicas");
}

export function hasJobFinished(status: unknown): boolean {
  return Boolean(trueCondition(status, "Complete") ?? trueCondition(status, "Failed"));
}

export function replicasOf(object: KubeObject): number | undefined {
  if (Jobs.is(object)) return Math.min(object.spec?.parallelism ?? 1, object.spec?.completions ?? Infinity);
  return isReplicated(object) ? numberAt(object, "spec", "replicas") : undefined;
}

function podSpecOf(object: KubeObject): PodSpec | undefined {
  if (Pods.is(object)) return object.spec;
  if (CronJobs.is(object)) return object.spec?.jobTemplate.spec?.template.spec;
  if (Deployments.is(object) || StatefulSets.is(object) || DaemonSets.is(object)) return object.spec?.template.spec;
  return ReplicaSets.is(object) || Jobs.is(object) ? object.spec?.template?.spec : undefined;
}

export function formatAmounts(amounts: Amounts): ResourceAmounts | undefined {
  const format = (name: string, amount: number): string => {
    if (name === "cpu") return formatMillis(amount);
    return /memory|storage|hugepages/.test(name) ? formatBytes(amount) : formatMillis(amount * 1000);
  };
  const entries = [...amounts].map(([name, amount]) => [name, format(name, amount)]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** A pod requests whatever it only limits. That default is filled in on pods, but not on the templates of pods. */
function requestsOf(spec: PodSpec): Amounts {
  const completed = (container: Container): Container => {
    const { limits, requests } = container.resources ?? {};
    return { ...container, resources: { requests: { ...limits, ...requests } } };
  };
  const containers = spec.containers.map(completed);
  const requested = specRequests({ ...spec, containers, initContainers: spec.initContainers?.map(completed) });
  return new Map([...amountsOf(spec.resources?.limits), ...requested]);
}

export function requirementsOf(object: KubeObject): ReplicaRequirements | undefined {
  const spec = hasReplicas(object) ? podSpecOf(object) : undefined;
  if (spec === undefined) return undefined;
  const { nodeSelector, tolerations } = spec;
  const hardNodeAffinity = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const claimsNodes = nodeSelector || tolerations || hardNodeAffinity;
  const nodeClaim = claimsNodes ? { nodeSelector, tolerations, hardNodeAffinity } : undefined;
  const resourceRequest = formatAmounts(requestsOf(spec));
  return resourceRequest || nodeClaim ? { resourceRequest, nodeClaim } : undefined;
}

type Names = readonly (string | undefined)[];

function namesByKind(object: KubeObject): Readonly<Record<string, Names>> {
  if (Ingresses.is(object)) return { Secret: object.spec?.tls?.map(({ secretName }) => secretName) ?? [] };
  const spec = podSpecOf(object);
  if (spec === undefined) return {};
  const pod = { apiVersion: "v1", kind: "Pod", metadata: object.metadata, spec };
  // A StatefulSet makes these claims itself, in each member.
  const ownClaims = recordsAt(object, "spec", "volumeClaimTemplates").map((claim) => textAt(claim, "metadata", "name"));
  const claims = spec.volumes?.map(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName) ?? [];
  return {
    ConfigMap: POD_REFERENCES.configmaps(pod),
    Secret: POD_REFERENCES.secrets(pod),
    ServiceAccount: POD_REFERENCES.serviceaccounts(pod).filter((name) => name !== "default"),
    PersistentVolumeClaim: claims.filter((name) => !ownClaims.includes(name)),
  };
}

/** The objects of its namespace that a template cannot work without. */
export function dependenciesOf(object: KubeObject): TemplateRef[] {
  const { namespace } = object.metadata;
  return Object.entries(namesByKind(object)).flatMap(([kind, names]) =>
    [...new Set(names)].sort().flatMap((name) => (name ? [{ apiVersion: "v1", kind, namespace, name }] : [])),
  );
}

import type { Labels } from "../../api/labels.ts";
import { controllerReference, type Draft } from "../../api/object.ts";
import type { Deployment, ReplicaSet } from "../../api/types/apps-v1.ts";
import type { PodTemplateSpec } from "../../api/types/core-v1.ts";
import { deepEqual, own } from "../../api/values.ts";
import { CONFIG_FINGERPRINTS, DRAIN_SURGE } from "../../rules/guards.ts";
import { nameWithHash, templateHash, withLabels } from "../../rules/pod-template.ts";
import { HASH_LABEL, REVISION } from "../../rules/revisions.ts";
import { type RolloutBounds, replicasOf, rolloutBounds } from "../../rules/rollout.ts";
import { oldestFirst } from "../workloads/order.ts";

/** The Deployment's size, and that plus its surge, when a set was last scaled. A difference means it was resized. */
export const DESIRED_REPLICAS = "deployment.kubernetes.io/desired-replicas";
export const MAX_REPLICAS = "deployment.kubernetes.io/max-replicas";
const REVISION_HISTORY = "deployment.kubernetes.io/revision-history";
const REVISIONS_REMEMBERED = 200;
const NOT_INHERITED = new Set([
  REVISION,
  REVISION_HISTORY,
  DESIRED_REPLICAS,
  MAX_REPLICAS,
  "kubectl.kubernetes.io/last-applied-configuration",
  "deprecated.deployment.rollback.to",
  // `kubectl rollout undo` would bring these back from a ReplicaSet, long out of date.
  CONFIG_FINGERPRINTS,
  DRAIN_SURGE,
]);

/** A Deployment and its ReplicaSets, one for each version of its template. */
export type Versions = {
  readonly deployment: Deployment;
  /** The one with the Deployment's present template, once it exists. */
  readonly newSet: ReplicaSet | undefined;
  /** Oldest first. */
  readonly oldSets: readonly ReplicaSet[];
};

export function versionsOf(deployment: Deployment, sets: readonly ReplicaSet[]): Versions {
  const ordered = oldestFirst(sets);
  const newSet = ordered.find(({ spec }) => spec.template && isSameTemplate(spec.template, deployment.spec.template));
  return { deployment, newSet, oldSets: ordered.filter((set) => set !== newSet) };
}

export function allSets({ newSet, oldSets }: Versions): readonly ReplicaSet[] {
  return newSet ? [...oldSets, newSet] : oldSets;
}

function isSameTemplate(a: PodTemplateSpec, b: PodTemplateSpec): boolean {
  const unhashed = (template: PodTemplateSpec): unknown => withLabels(template, { [HASH_LABEL]: "" });
  return deepEqual(unhashed(a), unhashed(b));
}

export function isRecreate({ spec }: Deployment): boolean {
  return spec.strategy?.type === "Recreate";
}

export function boundsOf(deployment: Deployment): RolloutBounds {
  if (isRecreate(deployment)) return { maxSurge: 0, maxUnavailable: 0 };
  return rolloutBounds(replicasOf(deployment), deployment.spec.strategy?.rollingUpdate ?? {});
}

export function numberIn({ metadata }: ReplicaSet, annotation: string): number | undefined {
  const value = Number.parseInt(own(metadata.annotations, annotation) ?? "", 10);
  return Number.isNaN(value) ? undefined : value;
}

export function revisionOf(set: ReplicaSet | undefined): number {
  return (set && numberIn(set, REVISION)) ?? 0;
}

/** The revision that the present template has, or is about to get. Going back to an old template renumbers it. */
export function currentRevision({ newSet, oldSets }: Versions): number {
  return Math.max(revisionOf(newSet), 1, ...oldSets.map((set) => revisionOf(set) + 1));
}

export function sizeAnnotations(deployment: Deployment): Labels {
  const desired = replicasOf(deployment);
  return { [DESIRED_REPLICAS]: String(desired), [MAX_REPLICAS]: String(desired + boundsOf(deployment).maxSurge) };
}

/** What the new set must carry. `kubectl rollout history` reads the revision and the change cause from there. */
export function newSetAnnotations(versions: Versions): Labels {
  const { deployment, newSet } = versions;
  const inherited = Object.entries(deployment.metadata.annotations ?? {}).filter(([key]) => !NOT_INHERITED.has(key));
  const revision = currentRevision(versions);
  const annotations = { ...Object.fromEntries(inherited), [REVISION]: String(revision) };
  const previous = revisionOf(newSet);
  if (previous === 0 || previous === revision) return annotations;
  const earlier = own(newSet?.metadata.annotations, REVISION_HISTORY)?.split(",") ?? [];
  return { ...annotations, [REVISION_HISTORY]: [...earlier, previous].slice(-REVISIONS_REMEMBERED).join(",") };
}

export type NewSet = Draft<ReplicaSet> & { readonly metadata: { readonly name: string } };

/** The hash in its selector keeps its pods apart from those of the other versions. */
export function draftNewSet(versions: Versions, replicas: number): NewSet {
  const { deployment } = versions;
  const { metadata, spec, status } = deployment;
  const hash = templateHash(spec.template, status?.collisionCount);
  const template = withLabels(spec.template, { [HASH_LABEL]: hash });
  return {
    metadata: {
      name: nameWithHash(metadata.name, hash),
      namespace: metadata.namespace,
      labels: template.metadata?.labels,
      annotations: { ...newSetAnnotations(versions), ...sizeAnnotations(deployment) },
      ownerReferences: [controllerReference(deployment)],
    },
    spec: {
      replicas,
      minReadySeconds: spec.minReadySeconds,
      selector: { ...spec.selector, matchLabels: { ...spec.selector.matchLabels, [HASH_LABEL]: hash } },
      template,
    },
  };
}

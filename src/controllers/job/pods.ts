import { type Draft, isBeingDeleted } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import { type Container, type ContainerStatus, type Pod, Pods } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { type Action, type FollowUps, patch } from "../../reconcile/actions.ts";
import { createdAtMs } from "../workloads/order.ts";
import { podFromTemplate } from "../workloads/pods.ts";

/** Keeps a pod in the API until its Job has counted it. */
export const TRACKING_FINALIZER = "batch.kubernetes.io/job-tracking";
const INDEX_KEY = "batch.kubernetes.io/job-completion-index";
const INDEX_VARIABLE = "JOB_COMPLETION_INDEX";
const FAILURE_COUNT = "batch.kubernetes.io/job-index-failure-count";
const IGNORED_FAILURE_COUNT = "batch.kubernetes.io/job-index-ignored-failure-count";
/** The API adds five random characters, and the whole must fit a host name. */
const LONGEST_NAME_PREFIX = 58;

/** How many pods of one index have failed. Each pod carries the counts from before it. */
export type IndexFailures = { readonly counted: number; readonly ignored: number };

export function isTracked(pod: Pod): boolean {
  return pod.metadata.finalizers?.includes(TRACKING_FINALIZER) ?? false;
}

export function untrack({ metadata }: Pod, then?: FollowUps): Action {
  const body = { metadata: { uid: metadata.uid, "$deleteFromPrimitiveList/finalizers": [TRACKING_FINALIZER] } };
  return patch(Pods, metadata, { type: "strategic", body }, then);
}

export function isIndexed(job: Job): boolean {
  return job.spec.completionMode === "Indexed";
}

/** Undefined if the pod has no index, or one that the Job does not have. */
export function indexOf(job: Job, pod: Pod): number | undefined {
  const index = annotatedNumber(pod, INDEX_KEY);
  return index !== undefined && index < (job.spec.completions ?? 0) ? index : undefined;
}

export function failuresBefore(pod: Pod): IndexFailures {
  return {
    counted: annotatedNumber(pod, FAILURE_COUNT) ?? 0,
    ignored: annotatedNumber(pod, IGNORED_FAILURE_COUNT) ?? 0,
  };
}

function annotatedNumber(pod: Pod, annotation: string): number | undefined {
  const text = own(pod.metadata.annotations, annotation) ?? "";
  return /^\d+$/.test(text) ? Number(text) : undefined;
}

/** Whether a terminating pod keeps its place until it has stopped. A failure policy needs its exit code. */
export function waitsForTermination({ spec }: Job): boolean {
  return spec.podReplacementPolicy === "Failed" || spec.podFailurePolicy !== undefined;
}

export function hasSucceeded(pod: Pod): boolean {
  return pod.status?.phase === "Succeeded";
}

export function hasFailed(job: Job, pod: Pod): boolean {
  if (pod.status?.phase === "Failed") return true;
  return isBeingDeleted(pod) && !hasSucceeded(pod) && !waitsForTermination(job);
}

export function containerStatusesOf({ status }: Pod): ContainerStatus[] {
  return [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
}

/** The best evidence of when a pod stopped: its last container's exit, else its deletion, else its creation. */
export function stoppedAtMs(pod: Pod): number {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata;
  const exitsMs = containerStatusesOf(pod).flatMap(({ state }) => parseTimeMs(state?.terminated?.finishedAt) ?? []);
  const deadlineMs = parseTimeMs(deletionTimestamp);
  const deletedMs = deadlineMs === undefined ? 0 : deadlineMs - Number(deletionGracePeriodSeconds) * 1000;
  return Math.max(createdAtMs(pod), deletedMs, ...exitsMs);
}

export function draftPod(job: Job): Draft<Pod> {
  const { metadata, spec } = podFromTemplate(job, job.spec.template);
  const others = (metadata.finalizers ?? []).filter((finalizer) => finalizer !== TRACKING_FINALIZER);
  return { metadata: { ...metadata, finalizers: [...others, TRACKING_FINALIZER] }, spec };
}

/** The pod finds its index in its name, its host name, a label, an annotation and the environment. */
export function draftIndexedPod(job: Job, index: number, failures: IndexFailures): Draft<Pod> {
  const { metadata, spec } = draftPod(job);
  const suffix = `-${index}-`;
  const counts = {
    ...(job.spec.backoffLimitPerIndex === undefined ? {} : { [FAILURE_COUNT]: String(failures.counted) }),
    ...(failures.ignored === 0 ? {} : { [IGNORED_FAILURE_COUNT]: String(failures.ignored) }),
  };
  return {
    metadata: {
      ...metadata,
      generateName: job.metadata.name.slice(0, LONGEST_NAME_PREFIX - suffix.length) + suffix,
      labels: { ...metadata.labels, [INDEX_KEY]: String(index) },
      annotations: { ...metadata.annotations, [INDEX_KEY]: String(index), ...counts },
    },
    spec: {
      ...spec,
      hostname: `${job.metadata.name}-${index}`,
      containers: spec.containers.map(withIndexVariable),
      initContainers: spec.initContainers?.map(withIndexVariable),
    },
  };
}

function withIndexVariable(container: Container): Container {
  const { env = [] } = container;
  if (env.some(({ name }) => name === INDEX_VARIABLE)) return container;
  const fieldRef = { apiVersion: "v1", fieldPath: `metadata.labels['${INDEX_KEY}']` };
  return { ...container, env: [...env, { name: INDEX_VARIABLE, valueFrom: { fieldRef } }] };
}

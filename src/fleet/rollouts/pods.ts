/** What a rollout needs of the pods in a member. */
import type { Work } from "../../api/fleet/work.ts";
import { formatSelector, matchesSelector } from "../../api/labels.ts";
import { parseTimeMs } from "../../api/time.ts";
import { DaemonSets, Deployments, StatefulSets } from "../../api/types/apps-v1.ts";
import { type Container, type Pod, type PodSpec, Pods, type PodTemplateSpec } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { crashLoopAmong, pullFailureAmong } from "../../rules/pod-failures.ts";
import { isPodActive, isPodReady } from "../../rules/pod-status.ts";
import { annotationOf, labelOf, numberAt, textAt } from "../fields.ts";
import { copyStatusOf } from "../scheduling/observed.ts";
import { isAppliedAsItStands, manifestsOf } from "../works/work.ts";

const POD_REVISION = "controller-revision-hash";

function containersOf(spec: PodSpec | undefined): Container[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
}

/** The member's admission may have added to the pod, so this asks only that it has all that the template says. */
function isMadeFrom({ metadata, spec }: PodTemplateSpec, pod: Pod): boolean {
  const programOf = ({ name, image, command, args }: Container): unknown => [name, image, command, args];
  const fulfils = (actual: Container, wanted: Container): boolean =>
    deepEqual(programOf(actual), programOf(wanted)) &&
    (wanted.env ?? []).every((variable) => actual.env?.some((each) => deepEqual(each, variable)));
  return (
    containersOf(spec).every((wanted) => containersOf(pod.spec).some((actual) => fulfils(actual, wanted))) &&
    Object.entries(metadata?.annotations ?? {}).every(([key, value]) => annotationOf(pod, key) === value)
  );
}

/** Why a Work's revision is past hoping for. The failing pods of the revision that it replaces do not count. */
export function podFailureOf(work: Work, failing: readonly Pod[], startedMs: number): string | undefined {
  const [copy] = manifestsOf(work);
  if (!(Deployments.is(copy) || StatefulSets.is(copy) || DaemonSets.is(copy))) return undefined;
  const own = failing
    .filter(({ metadata }) => matchesSelector(copy.spec.selector, metadata.labels))
    .filter((pod) => (parseTimeMs(pod.metadata.creationTimestamp) ?? 0) >= startedMs)
    .filter((pod) => isMadeFrom(copy.spec.template, pod));
  return pullFailureAmong(own) ?? crashLoopAmong(own);
}

/** A StatefulSet waits for ever on a pod that is not ready, even once that pod's revision has been withdrawn. */
export function mayHaveStuckPod(work: Work): boolean {
  const status = copyStatusOf(work);
  const isObserved = numberAt(status, "observedGeneration") >= numberAt(status, "generation");
  const hasUnready = numberAt(status, "readyReplicas") < numberAt(status, "replicas");
  return StatefulSets.is(manifestsOf(work)[0]) && isAppliedAsItStands(work) && isObserved && hasUnready;
}

/**
 * Deletes the unready pods that are of neither the revision being left nor the one being reached, and names them.
 * In a rollback the revision being left is not spared: it is the bad one, if that had reached every pod.
 */
export async function replaceStuckPods(work: Work, member: Client, isRollback: boolean): Promise<string[]> {
  const [copy] = manifestsOf(work);
  if (!StatefulSets.is(copy) || copy.spec.updateStrategy?.type === "OnDelete") return [];
  // A pod below a partition would come back at the revision being left, and be deleted again and again.
  const isPartitioned = (copy.spec.updateStrategy?.rollingUpdate?.partition ?? 0) > 0;
  const spared = isRollback && !isPartitioned ? ["updateRevision"] : ["currentRevision", "updateRevision"];
  const wanted = spared.map((field) => textAt(copyStatusOf(work), field));
  const query = { namespace: copy.metadata.namespace, labelSelector: formatSelector(copy.spec.selector) };
  const stuck = (await member.list(Pods, query)).items
    .filter((pod) =>
      pod.metadata.ownerReferences?.some(({ kind, name }) => kind === copy.kind && name === copy.metadata.name),
    )
    .filter((pod) => isPodActive(pod) && !isPodReady(pod) && !wanted.includes(labelOf(pod, POD_REVISION)));
  for (const { metadata } of stuck) await member.delete(Pods, metadata, { preconditions: { uid: metadata.uid } });
  return stuck.map(({ metadata }) => metadata.name);
}

/**
 * How a divided Job's completions are shared. A member does not let them change, so each keeps the share that it
 * started with, and only what no member holds is dealt. The shares then always add up to the template's.
 */
import type { TargetCluster, Work } from "../../api/fleet/work.ts";
import { isBeingDeleted } from "../../api/object.ts";
import type { Job } from "../../api/types/batch-v1.ts";
import { sum } from "../../rules/rollout.ts";
import { annotationOf, numberAt } from "../fields.ts";
import { splitByWeight } from "../placement/apportion.ts";
import { type Counts, countsOf } from "../scheduling/holdings.ts";
import { copyStatusOf } from "../scheduling/observed.ts";
import { hasJobFinished } from "../templates/workloads.ts";
import { clusterOf } from "./work.ts";

/** On a Work: the completions that the member was given, before any override. */
export const ASSIGNED_COMPLETIONS = "flotilla.dev/assigned-completions";

export type Completions = {
  readonly shares: Counts;
  /** The Work whose copy must be made again, because it has to take on the share of a member that was dropped. */
  readonly outgrown?: Work;
};

function shareIn(work: Work): number {
  return Number(annotationOf(work, ASSIGNED_COMPLETIONS) ?? 0);
}

function split(count: number, targets: readonly TargetCluster[], { metadata }: Job): Counts {
  // At a parallelism of zero the Job is only paused.
  const weights = targets.map(({ name, replicas }) => ({ name, weight: replicas || 1 }));
  return splitByWeight(count, weights, metadata.uid);
}

function progressOf(work: Work): number {
  return numberAt(copyStatusOf(work), "succeeded");
}

/** Undefined if the Job has no completions to share. */
export function shareCompletions(
  job: Job,
  targets: readonly TargetCluster[],
  works: readonly Work[],
): Completions | undefined {
  const { completions, parallelism, completionMode } = job.spec ?? {};
  if (completions === undefined) return undefined;
  const started = works.filter((work) => !isBeingDeleted(work));
  const held = new Map(started.map((work) => [clusterOf(work), shareIn(work)]));
  const isFinished = hasJobFinished(job.status);
  // The one exception: an indexed Job's completions may change in step with its parallelism.
  if (completionMode === "Indexed" && completions === parallelism && !isFinished) {
    return { shares: new Map([...held, ...countsOf(targets)]) };
  }

  const staying = started.filter((work) => targets.some(({ name }) => name === clusterOf(work)));
  const newcomers = targets.filter(({ name }) => !held.has(name));
  const unheld = isFinished ? 0 : Math.max(completions - sum(staying.map(shareIn)), 0);
  const shares = new Map([...held, ...split(unheld, newcomers, job)]);
  if (unheld === 0 || newcomers.length > 0) return { shares };
  return { shares, outgrown: staying.toSorted((a, b) => progressOf(a) - progressOf(b))[0] };
}

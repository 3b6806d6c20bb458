import { isBeingDeleted } from "../api/object.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { findCondition } from "../rules/conditions.ts";
import { type Assessment, type Rejection, reasonsOf, summarize } from "./assessment.ts";
import { Budgets } from "./budgets.ts";
import type { Obstacle } from "./filters/filter.ts";
import type { ClusterState } from "./state/cluster-state.ts";
import { type NodeState, priorityOf } from "./state/node-state.ts";

export const PREEMPTION_REASON = "PreemptionByScheduler";

export type Preemption =
  | { readonly type: "evict"; readonly nodeName: string; readonly victims: readonly Pod[] }
  /** The victims of an earlier preemption are still leaving. */
  | { readonly type: "wait"; readonly nodeName: string; readonly why: string }
  | { readonly type: "none"; readonly why: string; readonly obstacles: readonly Obstacle[] };

/** A node, and the pods that would have to leave it, most important first. */
type Candidate = { readonly node: NodeState; readonly victims: readonly Pod[]; readonly violations: number };

/** The search ends at this many nodes, provided that one of them breaks no budget. */
const ENOUGH_CANDIDATES = 100;
/** Makes every priority positive, so that one more victim never lowers the sum. */
const PRIORITY_OFFSET = 2 ** 31;
const NOT_STARTED = "9999-12-31T00:00:00Z";
const NOT_HELPFUL = "Preemption is not helpful for scheduling";
const NO_VICTIMS = "No preemption victims found for incoming pod";

/** Looks for the cheapest way to make room, given why each node refused the pod. */
export function planPreemption(assessment: Assessment, rejections: readonly Rejection[]): Preemption {
  const { pod, state } = assessment;
  if (pod.spec.preemptionPolicy === "Never") {
    return { type: "none", why: "not eligible due to preemptionPolicy=Never.", obstacles: [] };
  }
  const nominated = state.nominees.get(pod.metadata.uid)?.nodeName;
  const awaited = rejections.find(({ node }) => node.name === nominated);
  if (awaited && mayBeHelped(awaited) && hasLeavingVictim(awaited.node, pod, state)) {
    return {
      type: "wait",
      nodeName: awaited.node.name,
      why: "not eligible due to a terminating pod on the nominated node.",
    };
  }

  const budgets = new Budgets(state);
  const reasons: string[] = [];
  const obstacles = new Set<Obstacle>();
  let best: Candidate | undefined;
  let candidateCount = 0;
  for (const rejection of rejections) {
    if (candidateCount >= ENOUGH_CANDIDATES && best?.violations === 0) break;
    if (!mayBeHelped(rejection)) reasons.push(NOT_HELPFUL);
    else if (!rejection.node.hasPodBelow(priorityOf(pod))) reasons.push(NO_VICTIMS);
    else {
      const outcome = chooseVictims(assessment, rejection.node, budgets);
      if ("victims" in outcome) {
        candidateCount++;
        if (best === undefined || isCheaper(outcome, best)) best = outcome;
      } else {
        reasons.push(...reasonsOf(outcome));
        obstacles.add(outcome.obstacle);
      }
    }
  }
  if (best) return { type: "evict", nodeName: best.node.name, victims: best.victims };
  return { type: "none", why: summarize(rejections.length, reasons), obstacles: [...obstacles] };
}

function mayBeHelped({ misfits }: Rejection): boolean {
  return misfits.every(({ preemptionMayHelp }) => preemptionMayHelp);
}

function hasLeavingVictim(node: NodeState, preemptor: Pod, state: ClusterState): boolean {
  const isVictim = (pod: Pod): boolean =>
    state.victims.has(pod.metadata.uid) ||
    (isBeingDeleted(pod) && findCondition(pod.status?.conditions, "DisruptionTarget")?.reason === PREEMPTION_REASON);
  return state.podsOn(node.name).some((pod) => priorityOf(pod) < priorityOf(preemptor) && isVictim(pod));
}

/**
 * Takes every pod of lower priority off the node, then puts back each that still leaves room: first those that a
 * budget protects, then the more important. The state is as it was afterwards.
 */
function chooseVictims(assessment: Assessment, node: NodeState, budgets: Budgets): Candidate | Rejection {
  const { pod, state } = assessment;
  const lower = state.podsOn(node.name).filter((other) => priorityOf(other) < priorityOf(pod));
  const absent = new Set(lower.sort(byImportance));
  for (const other of absent) assessment.suppose(other, node, -1);
  try {
    const rejection = assessment.rejectionBy(node);
    if (rejection) return rejection;
    const guarded = budgets.violatedBy(lower);
    // A pod that is leaving anyway is the cheapest victim of all.
    const turnOf = (other: Pod): number => Number(state.isLeaving(other)) - Number(guarded.has(other));
    for (const other of lower.toSorted((a, b) => turnOf(a) - turnOf(b))) {
      assessment.suppose(other, node, 1);
      if (assessment.fits(node)) absent.delete(other);
      else assessment.suppose(other, node, -1);
    }
    const victims = [...absent];
    return { node, victims, violations: budgets.violatedBy(victims).size };
  } finally {
    for (const other of absent) assessment.suppose(other, node, 1);
  }
}

/** A pod that has not started has done the least work. */
function startedAtMs(pod: Pod): number {
  return Date.parse(pod.status?.startTime ?? NOT_STARTED);
}

/** Times in UTC sort as text, which spares parsing them. */
function compareStarts(a: Pod, b: Pod): number {
  const first = a.status?.startTime ?? NOT_STARTED;
  const second = b.status?.startTime ?? NOT_STARTED;
  return Number(first > second) - Number(first < second);
}

function byImportance(a: Pod, b: Pod): number {
  return priorityOf(b) - priorityOf(a) || compareStarts(a, b);
}

/** In order of weight: broken budgets, the highest priority, all priorities, the number of victims, and work lost. */
function costsOf({ victims, violations }: Candidate): number[] {
  const [foremost] = victims;
  if (foremost === undefined) return [Number.NEGATIVE_INFINITY];
  const priorities = victims.reduce((sum, victim) => sum + priorityOf(victim) + PRIORITY_OFFSET, 0);
  return [violations, priorityOf(foremost), priorities, victims.length, -startedAtMs(foremost)];
}

function isCheaper(a: Candidate, b: Candidate): boolean {
  const others = costsOf(b);
  const differences = costsOf(a).map((cost, index) => cost - (others[index] ?? 0));
  return (differences.find((difference) => difference !== 0) ?? 0) < 0;
}

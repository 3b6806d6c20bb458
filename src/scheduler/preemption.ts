import { matchesSelector } from "../api/labels.ts";
import { isBeingDeleted } from "../api/object.ts";
import { parseTimeMs } from "../api/time.ts";
import type { Pod } from "../api/types/core-v1.ts";
import type { PodDisruptionBudget } from "../api/types/policy-v1.ts";
import { own } from "../api/values.ts";
import { byNamespace } from "../reconcile/indexes.ts";
import { findCondition } from "../rules/conditions.ts";
import { type Assessment, type Rejection, reasonsOf, summarize } from "./assessment.ts";
import type { Obstacle } from "./filters/filter.ts";
import type { ClusterState } from "./state/cluster-state.ts";
import { addTo } from "./state/label-index.ts";
import { type NodeState, priorityOf } from "./state/node-state.ts";
import { namespaceOf } from "./state/pod-query.ts";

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
  for (const other of absent) state.count(other, node, -1);
  try {
    const rejection = assessment.rejectionBy(node);
    if (rejection) return rejection;
    const guarded = budgets.violatedBy(lower);
    // A pod that is leaving anyway is the cheapest victim of all.
    const turnOf = (other: Pod): number => Number(isLeaving(other, state)) - Number(guarded.has(other));
    for (const other of lower.toSorted((a, b) => turnOf(a) - turnOf(b))) {
      state.count(other, node, 1);
      if (assessment.rejectionBy(node)) state.count(other, node, -1);
      else absent.delete(other);
    }
    const victims = [...absent];
    return { node, victims, violations: budgets.violatedBy(victims).size };
  } finally {
    for (const other of absent) state.count(other, node, 1);
  }
}

function isLeaving(pod: Pod, state: ClusterState): boolean {
  return isBeingDeleted(pod) || state.victims.has(pod.metadata.uid);
}

/** A pod that has not started has done the least work. */
function startedAtMs(pod: Pod): number {
  return parseTimeMs(pod.status?.startTime) ?? Number.MAX_SAFE_INTEGER;
}

function byImportance(a: Pod, b: Pod): number {
  return priorityOf(b) - priorityOf(a) || startedAtMs(a) - startedAtMs(b);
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

/** The disruption budgets, less what earlier preemptions have spent and their status cannot show yet. */
class Budgets {
  readonly #state: ClusterState;
  #spent: Map<PodDisruptionBudget, number> | undefined;

  constructor(state: ClusterState) {
    this.#state = state;
  }

  /** The pods whose eviction, in this order, would exceed a budget. */
  violatedBy(pods: readonly Pod[]): Set<Pod> {
    this.#spent ??= this.#spentOnVictims();
    const spent = new Map(this.#spent);
    const violating = new Set<Pod>();
    for (const pod of pods.filter((each) => !isLeaving(each, this.#state))) {
      for (const budget of this.#covering(pod)) {
        if (addTo(spent, budget, 1) > (budget.status?.disruptionsAllowed ?? 0)) violating.add(pod);
      }
    }
    return violating;
  }

  #spentOnVictims(): Map<PodDisruptionBudget, number> {
    const spent = new Map<PodDisruptionBudget, number>();
    for (const uid of this.#state.victims) {
      const pod = this.#state.resident(uid)?.pod;
      if (pod && !isBeingDeleted(pod)) for (const budget of this.#covering(pod)) addTo(spent, budget, 1);
    }
    return spent;
  }

  /** A budget that lists the pod as disrupted has already paid for it. */
  #covering(pod: Pod): PodDisruptionBudget[] {
    const { name, labels } = pod.metadata;
    return this.#state.catalog.budgets
      .index(byNamespace)
      .get(namespaceOf(pod))
      .filter(({ spec, status }) => matchesSelector(spec.selector, labels) && !own(status?.disruptedPods, name));
  }
}

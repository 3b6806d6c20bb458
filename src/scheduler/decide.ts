import { requirementsOf } from "../api/labels.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { type Random, randomBelow } from "../environment/random.ts";
import { Assessment, noneAvailable, type Rejection, reasonsOf, summarize } from "./assessment.ts";
import { planClaims } from "./filters/claims.ts";
import type { Obstacle } from "./filters/filter.ts";
import { namedNodesOf } from "./filters/node.ts";
import { type Preemption, planPreemption } from "./preemption.ts";
import { bestNodes } from "./scores.ts";
import { termsOf } from "./state/affinity-terms.ts";
import type { ClaimPlan } from "./state/claim-reservations.ts";
import type { ClusterState } from "./state/cluster-state.ts";
import type { NodeState } from "./state/node-state.ts";

export type Placement = { readonly type: "place"; readonly nodeName: string; readonly claims: readonly ClaimPlan[] };

export type Refusal = {
  readonly type: "refuse";
  readonly message: string;
  readonly obstacles: ReadonlySet<Obstacle>;
  /** The node that the pod will get once these victims, or earlier ones, have left. */
  readonly nomination?: { readonly nodeName: string; readonly victims: readonly Pod[] };
};

export type Decision = (Placement | Refusal) & { readonly nodesExamined: number };

/** `start` is where in the list of nodes to begin. Advancing it by `nodesExamined` gives every node its turn. */
export type Search = { readonly start: number; readonly random: Random };

export const NO_NODES = "no nodes available to schedule pods";

/** Scoring more nodes than this costs more than a slightly better node is worth. */
const SAMPLE_SIZE = 100;
/** A pod that states preferences gets a wider choice, as the nodes it prefers may be few. */
const CHOOSY_SAMPLE_SIZE = 500;

/** Chooses a node for the pod, or says why there is none. It leaves the state as it found it. */
export function decide(pod: Pod, state: ClusterState, search: Search): Decision {
  const assessment = new Assessment(pod, state);
  const outcome = place(assessment, search) ?? refuse(assessment, search);
  return { ...outcome, nodesExamined: assessment.examined };
}

function place(assessment: Assessment, { start, random }: Search): Placement | undefined {
  if (assessment.blocker) return undefined;
  const { pod, state, claims } = assessment;
  const best = bestNodes(pod, feasibleNodes(assessment, start), state);
  const chosen = best[randomBelow(random, best.length)];
  if (chosen === undefined) return undefined;
  const plans = planClaims(claims, chosen.node, state);
  return { type: "place", nodeName: chosen.name, claims: plans.fits ? plans.plans : [] };
}

function feasibleNodes(assessment: Assessment, start: number): NodeState[] {
  const { pod, state } = assessment;
  const nomination = state.nominees.get(pod.metadata.uid);
  const nominated = nomination && state.node(nomination.nodeName);
  if (nominated && assessment.fits(nominated)) return [nominated];

  const candidates = candidatesFor(pod, state);
  const enough = hasPreferences(pod) ? CHOOSY_SAMPLE_SIZE : SAMPLE_SIZE;
  const feasible: NodeState[] = [];
  for (let step = 0; step < candidates.length && feasible.length < enough; step++) {
    const node = candidates[(start + step) % candidates.length];
    if (node && assessment.fits(node)) feasible.push(node);
  }
  return feasible;
}

/** The shortest list at hand that has all the nodes that the pod's selectors allow. */
function candidatesFor(pod: Pod, state: ClusterState): readonly NodeState[] {
  const named = namedNodesOf(pod);
  if (named) return [...named].flatMap((name) => state.node(name) ?? []);
  const { nodeSelector, affinity } = pod.spec;
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const matchExpressions = terms?.length === 1 ? terms[0]?.matchExpressions : undefined;
  let shortest = state.layout.nodes;
  for (const { key, operator, values = [] } of requirementsOf({ matchLabels: nodeSelector, matchExpressions })) {
    const [value] = values;
    if (operator !== "In" || value === undefined || values.length > 1) continue;
    const labelled = state.layout.withLabel(key, value);
    if (labelled.length < shortest.length) shortest = labelled;
  }
  return shortest;
}

function hasPreferences(pod: Pod): boolean {
  if (pod.spec.affinity?.nodeAffinity?.preferredDuringSchedulingIgnoredDuringExecution?.length) return true;
  return termsOf(pod).some(({ isRequired, weight }) => !isRequired && weight > 0);
}

function refuse(assessment: Assessment, { start }: Search): Refusal {
  const { blocker, state } = assessment;
  const { nodes } = state.layout;
  if (nodes.length === 0) return { type: "refuse", message: NO_NODES, obstacles: new Set(["node"]) };
  if (blocker) {
    const message = noneAvailable(nodes.length, blocker.reason);
    return { type: "refuse", message, obstacles: new Set([blocker.obstacle]) };
  }
  const first = start % nodes.length;
  const rejections = [...nodes.slice(first), ...nodes.slice(0, first)].flatMap(
    (node) => assessment.rejectionBy(node) ?? [],
  );
  return refusalOf(rejections, planPreemption(assessment, rejections));
}

function refusalOf(rejections: readonly Rejection[], preemption: Preemption): Refusal {
  const summary = summarize(rejections.length, rejections.flatMap(reasonsOf));
  const obstacles = new Set(rejections.map(({ obstacle }) => obstacle));
  if (preemption.type === "evict") return { type: "refuse", message: summary, obstacles, nomination: preemption };
  const message = `${summary} preemption: ${preemption.why}`;
  if (preemption.type === "wait") {
    return { type: "refuse", message, obstacles, nomination: { nodeName: preemption.nodeName, victims: [] } };
  }
  return { type: "refuse", message, obstacles: new Set([...obstacles, ...preemption.obstacles]) };
}

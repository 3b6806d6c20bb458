import type { Node } from "../../api/types/core-v1.ts";
import { findCondition, isConditionTrue } from "../../rules/conditions.ts";
import { counted, detailed, someOf } from "../wording.ts";

/** `usable` means that nodes are missing, but no more than are tolerated. */
export type Verdict = "healthy" | "usable" | "broken";

export type NodeReport = { readonly name: string; readonly problem?: string };

export type ValidateResult = {
  readonly verdict: Verdict;
  /** What is wrong with the cluster as a whole. */
  readonly problems: readonly string[];
  /** What is worth knowing but is no fault, such as surplus nodes. */
  readonly notes: readonly string[];
  /** Every node that is registered or was named. */
  readonly nodes: readonly NodeReport[];
  /** Only on a hub. */
  readonly members?: readonly (ValidateResult & { readonly name: string })[];
};

export type Expectations = {
  /** How many healthy nodes there should be. The default is all that are registered or named, and at least one. */
  readonly nodes?: number;
  readonly nodeNames?: readonly string[];
  /** How many may be missing for the cluster to count as usable. The default is 0. */
  readonly allowNotReady?: number;
};

const WORRYING_CONDITIONS = ["MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"];

export function worstOf(verdicts: readonly Verdict[]): Verdict {
  if (verdicts.includes("broken")) return "broken";
  return verdicts.includes("usable") ? "usable" : "healthy";
}

export function isNodeReady(node: Node): boolean {
  return isConditionTrue(node.status?.conditions, "Ready");
}

function unreadiness(node: Node): string {
  const ready = findCondition(node.status?.conditions, "Ready");
  return ready ? detailed("it is not Ready", ready.reason, ready.message) : "it has never reported its status";
}

function notesOn(node: Node): string[] {
  const states = WORRYING_CONDITIONS.filter((type) => isConditionTrue(node.status?.conditions, type));
  return [
    ...states.map((type) => `${node.metadata.name} has ${type}`),
    ...(node.spec.unschedulable ? [`${node.metadata.name} is cordoned`] : []),
  ];
}

/** `healthProblemOf` says what is wrong with the `/healthz` of a Ready node. */
export function judgeNodes(
  registered: readonly Node[],
  healthProblemOf: (name: string) => string | undefined,
  { nodes: count, nodeNames = [], allowNotReady = 0 }: Expectations,
): ValidateResult {
  const named = new Set(nodeNames);
  const byName = new Map(registered.map((node) => [node.metadata.name, node]));
  const names = [...new Set([...byName.keys(), ...named])].sort();
  const nodes = names.map((name) => {
    const node = byName.get(name);
    if (node === undefined) return { name, problem: "it has not registered", isRequired: true };
    // A spare node may be down, but none may claim to be Ready, and so attract pods, while it is not well.
    if (isNodeReady(node)) return { name, problem: healthProblemOf(name), isRequired: true };
    return { name, problem: unreadiness(node), isRequired: named.has(name) };
  });

  const expected = Math.max(count ?? (named.size > 0 ? 0 : Math.max(names.length, 1)), named.size);
  const healthy = nodes.filter(({ problem }) => problem === undefined).length;
  const faulty = nodes.filter(({ problem, isRequired }) => problem !== undefined && isRequired).length;
  const missing = Math.max(expected - healthy, faulty);
  const isUsable = missing <= allowNotReady && healthy > 0;
  const shortfall =
    healthy < expected
      ? `${healthy} of ${counted(expected, "expected node")} healthy`
      : `${counted(faulty, "node")} named or Ready but not healthy`;

  const unnamed = named.size > 0 ? ` (not named: ${someOf(names.filter((name) => !named.has(name)))})` : "";
  const surplus = `${counted(names.length - expected, "node")} more than the ${expected} expected${unnamed}`;
  const degraded = isUsable ? "usable" : "broken";
  return {
    verdict: missing === 0 ? "healthy" : degraded,
    problems: missing === 0 ? [] : [shortfall],
    notes: [...(names.length > expected ? [surplus] : []), ...registered.flatMap(notesOn)],
    nodes: nodes.map(({ name, problem }) => ({ name, problem })),
  };
}

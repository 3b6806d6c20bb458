import { formatTime } from "../../api/time.ts";
import type { Node, Taint } from "../../api/types/core-v1.ts";
import { findCondition, isConditionTrue } from "../../rules/conditions.ts";

const NOT_READY = "node.kubernetes.io/not-ready";
const UNREACHABLE = "node.kubernetes.io/unreachable";

/** True, False or Unknown, or undefined for a node that has never reported. */
export function readinessOf(node: Node): string | undefined {
  return findCondition(node.status?.conditions, "Ready")?.status;
}

function has(condition: string): (node: Node) => boolean {
  return (node) => isConditionTrue(node.status?.conditions, condition);
}

/** Each of these NoSchedule taints is on a node exactly when its test holds. */
const SCHEDULING_TAINTS = new Map<string, (node: Node) => boolean>([
  [NOT_READY, (node) => readinessOf(node) === "False"],
  [UNREACHABLE, (node) => readinessOf(node) === "Unknown"],
  ["node.kubernetes.io/memory-pressure", has("MemoryPressure")],
  ["node.kubernetes.io/disk-pressure", has("DiskPressure")],
  ["node.kubernetes.io/pid-pressure", has("PIDPressure")],
  ["node.kubernetes.io/network-unavailable", has("NetworkUnavailable")],
  ["node.kubernetes.io/unschedulable", (node) => node.spec.unschedulable === true],
]);

function isOutageTaint({ key, effect }: Taint): boolean {
  return effect === "NoExecute" && (key === NOT_READY || key === UNREACHABLE);
}

/** The NoExecute taint that drives pods off a node that is down. */
export function outageTaintOf(node: Node): Taint | undefined {
  return node.spec.taints?.find(isOutageTaint);
}

export function isDown(node: Node): boolean {
  const readiness = readinessOf(node);
  return readiness === "False" || readiness === "Unknown";
}

function withTaints(node: Node, taints: readonly Taint[]): Node {
  return { ...node, spec: { ...node.spec, taints: taints.length > 0 ? taints : undefined } };
}

export function withoutOutageTaint(node: Node): Node {
  const { taints = [] } = node.spec;
  if (!taints.some(isOutageTaint)) return node;
  return withTaints(
    node,
    taints.filter((taint) => !isOutageTaint(taint)),
  );
}

export function withOutageTaint(node: Node, nowMs: number): Node {
  const key = readinessOf(node) === "Unknown" ? UNREACHABLE : NOT_READY;
  if (outageTaintOf(node)?.key === key) return node;
  const others = withoutOutageTaint(node).spec.taints ?? [];
  return withTaints(node, [...others, { key, effect: "NoExecute", timeAdded: formatTime(nowMs) }]);
}

function withSchedulingTaints(node: Node, nowMs: number): Node {
  const { taints = [] } = node.spec;
  const kept = taints.filter(
    ({ key, effect }) => effect !== "NoSchedule" || (SCHEDULING_TAINTS.get(key)?.(node) ?? true),
  );
  const added: Taint[] = [];
  for (const [key, applies] of SCHEDULING_TAINTS) {
    if (!applies(node) || kept.some((taint) => taint.key === key && taint.effect === "NoSchedule")) continue;
    added.push({ key, effect: "NoSchedule", timeAdded: formatTime(nowMs) });
  }
  return added.length === 0 && kept.length === taints.length ? node : withTaints(node, [...kept, ...added]);
}

/** Brings the taints in line with the conditions, except that adding an outage taint is left to the rate limit. */
export function withConditionTaints(node: Node, nowMs: number): Node {
  const tainted = withSchedulingTaints(node, nowMs);
  if (readinessOf(node) === "True") return withoutOutageTaint(tainted);
  return isDown(node) && outageTaintOf(node) ? withOutageTaint(tainted, nowMs) : tainted;
}

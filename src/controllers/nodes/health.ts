import { withMetadata } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import { Leases } from "../../api/types/coordination-v1.ts";
import { type Node, type NodeCondition, Nodes } from "../../api/types/core-v1.ts";
import { type Action, event, recheck, update, updateStatus } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { Stalls } from "../../reconcile/stalls.ts";
import { findCondition, withCondition } from "../../rules/conditions.ts";
import { readinessOf, withConditionTaints } from "./taints.ts";

const GRACE_MS = 50_000;
const STARTUP_GRACE_MS = 60_000;
const LEASE_NAMESPACE = "kube-node-lease";
const REPORTED_CONDITIONS = ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure"];

/** `heardAtMs` is by our own clock: the times that a node writes only show that something changed. */
export type Observed = { readonly node: Node; readonly heardAtMs: number };

/** Keeps one node's taints true to its conditions, and its conditions true to its heartbeats. */
export function plan({ node, heardAtMs }: Observed, nowMs: number): Action[] {
  const readiness = readinessOf(node);
  const silentAtMs = heardAtMs + (readiness === undefined ? STARTUP_GRACE_MS : GRACE_MS);
  if (readiness !== "Unknown" && nowMs >= silentAtMs) {
    const notice = event(node, "NodeNotReady", `Node ${node.metadata.name} status is now: NodeNotReady`);
    return [updateStatus(Nodes, asUnknown(node, nowMs)), ...(readiness === "True" ? [notice] : [])];
  }
  const wanted = withLegacyLabels(withConditionTaints(node, nowMs));
  return [
    ...(readiness === "Unknown" ? [] : [recheck(silentAtMs)]),
    ...(wanted === node ? [] : [update(Nodes, wanted)]),
  ];
}

function asUnknown(node: Node, nowMs: number): Node {
  let conditions: readonly NodeCondition[] = node.status?.conditions ?? [];
  for (const type of REPORTED_CONDITIONS) {
    const last = findCondition(conditions, type);
    if (last?.status === "Unknown") continue;
    const why = last
      ? { reason: "NodeStatusUnknown", message: "Kubelet stopped posting node status." }
      : { reason: "NodeStatusNeverUpdated", message: "Kubelet never posted node status." };
    const lastHeartbeatTime = last ? last.lastHeartbeatTime : node.metadata.creationTimestamp;
    conditions = withCondition(conditions, { type, status: "Unknown", lastHeartbeatTime, ...why }, nowMs);
  }
  return { ...node, status: { ...node.status, conditions } };
}

/** Older manifests still select on `beta.kubernetes.io/os` and `beta.kubernetes.io/arch`. */
function withLegacyLabels(node: Node): Node {
  let labelled = node;
  for (const key of ["kubernetes.io/os", "kubernetes.io/arch"]) {
    const { labels } = labelled.metadata;
    const value = labels?.[key];
    if (value === undefined || labels?.[`beta.${key}`] === value) continue;
    labelled = withMetadata(labelled, { labels: { ...labels, [`beta.${key}`]: value } });
  }
  return labelled;
}

function hasReported(current: Node, previous: Node): boolean {
  const [now, before] = [current, previous].map((node) => findCondition(node.status?.conditions, "Ready"));
  return now?.lastHeartbeatTime !== before?.lastHeartbeatTime || now?.status !== before?.status;
}

export const nodeHealth = defineController<Observed>({
  name: "node-controller",
  setUp(on, { clock, events, informers, signal }) {
    const startTime = formatTime(clock.nowMs());
    const heardAtMs = new Map<string, number>();
    const stalls = new Stalls(clock, signal, () => heardAtMs.size > 0);
    const nodes = on.primary(Nodes);

    nodes.onChange((current, previous) => {
      if (current && (!previous || hasReported(current, previous))) heardAtMs.set(current.metadata.name, clock.nowMs());
      if (previous && !current) heardAtMs.delete(previous.metadata.name);
      if (current && !previous && (current.metadata.creationTimestamp ?? "") >= startTime) {
        const message = `Registered Node ${current.metadata.name} in Controller`;
        events.record(current, { type: "Normal", reason: "RegisteredNode", message });
      }
    }, signal);

    // A renewal wakes nothing. The node's timer finds the later time when it fires.
    informers.of(Leases).onChange((lease, previous) => {
      if (lease?.metadata.namespace !== LEASE_NAMESPACE || lease.spec?.renewTime === previous?.spec?.renewTime) return;
      if (heardAtMs.has(lease.metadata.name)) heardAtMs.set(lease.metadata.name, clock.nowMs());
    }, signal);

    return {
      observe(name) {
        const node = nodes.get(name);
        return node && { node, heardAtMs: Math.max(heardAtMs.get(name) ?? 0, stalls.resumedAtMs()) };
      },
      plan,
    };
  },
});

import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { bindingRefOf, bindingTypeIn } from "../../api/fleet/names.ts";
import { ClusterOverridePolicies, OverridePolicies } from "../../api/fleet/policy.ts";
import type { Binding } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Client } from "../../client/client.ts";
import { demandOf } from "../../fleet/placement/demand.ts";
import type { PlacementPlan } from "../../fleet/placement/input.ts";
import { inputFor } from "../../fleet/placement/place.ts";
import { planPlacement } from "../../fleet/placement/plan.ts";
import { findCondition } from "../../rules/conditions.ts";
import { titleOf } from "../target.ts";
import type { Finding } from "../why/inquiry.ts";
import { counted, detailed } from "../wording.ts";
import { workloadOf } from "../workload.ts";
import { type FleetView, overrideFailure, strandedChange } from "./convergence.ts";
import { awaitedScheduler, type Copy, copiesOf } from "./copies.ts";

/** What `planPlacement` returns, for a workload as it stands. */
export type LivePlacement = Omit<PlacementPlan, "reason"> & { readonly reason: string };

function findBinding(hub: Client, { kind, metadata }: KubeObject): Promise<Binding | undefined> {
  return hub.find(bindingTypeIn(metadata.namespace), bindingRefOf({ kind, ...metadata }));
}

/** The verdict and the assignment are the hub's own. The reasons come from running its placement on today's clusters. */
function livePlacement(binding: Binding, clusters: readonly Cluster[]): LivePlacement {
  const { spec, status } = binding;
  const input = inputFor({
    ...demandOf(binding),
    clusters,
    previous: spec.clusters ?? [],
    evicting: (spec.gracefulEvictionTasks ?? []).map(({ fromCluster }) => fromCluster),
    fresh: false,
    affinityName: status?.schedulerObservingAffinityName,
  });
  const condition = findCondition(status?.conditions, "Scheduled");
  const scheduled = spec.placement === undefined || condition?.status === "True";
  const plan = planPlacement(scheduled ? { ...input, trigger: "cluster-change" } : input);
  const reasons = new Map(spec.placement ? Object.entries(plan.excluded) : []);
  const fallback = spec.placement ? "the hub has not placed it there yet" : "no workload there needs it";
  const assigned = new Map(
    copiesOf(binding).flatMap((copy) => (copy.isAssigned ? [[copy.cluster, copy.assigned]] : [])),
  );
  const others = clusters.map((cluster) => cluster.metadata.name).filter((name) => !assigned.has(name));
  return {
    scheduled,
    reason: condition?.reason ?? (scheduled ? "Success" : "Pending"),
    message: condition?.message ?? awaitedScheduler(binding) ?? "",
    clusters: Object.fromEntries(assigned),
    excluded: Object.fromEntries(others.map((name) => [name, reasons.get(name) ?? fallback])),
    affinityName: status?.schedulerObservingAffinityName,
  };
}

async function viewOf(hub: Client, template: KubeObject, binding: Binding): Promise<FleetView> {
  const [clusters, ...overrides] = await Promise.all([
    hub.list(Clusters),
    hub.list(ClusterOverridePolicies),
    hub.list(OverridePolicies, { namespace: template.metadata.namespace }),
  ]);
  return { template, binding, clusters: clusters.items, overrides: overrides.flatMap(({ items }) => items) };
}

function describeCopy(copy: Copy, view: FleetView): Finding {
  const { cluster, isAssigned, assigned, ready, report } = copy;
  const share =
    view.binding?.spec.replicas === undefined ? "a copy" : `${counted(assigned, "replica")}, ${ready} ready`;
  const unapplied = report?.applied ? undefined : detailed("not applied", report?.appliedMessage);
  const trouble = overrideFailure(copy, view) ?? unapplied;
  const state = isAssigned ? [share, trouble].filter(Boolean).join("; ") : `on its way out, with ${ready} ready`;
  return { text: `${cluster}: ${state}` };
}

/** Where a template is, and why each other cluster has no copy. Objects that are not propagated have no placement. */
export async function explainPlacement(
  hub: Client,
  template: KubeObject,
): Promise<{ placement?: LivePlacement; findings: Finding[] }> {
  const title = titleOf(template);
  const binding = await findBinding(hub, template);
  if (binding === undefined) {
    const text = `${title} runs nowhere: no propagation policy claims it, and a hub runs no pods.`;
    return { findings: workloadOf(template) ? [{ text }] : [] };
  }
  const view = await viewOf(hub, template, binding);
  const placement = livePlacement(binding, view.clusters);
  const { scheduled, reason, message, affinityName, excluded } = placement;
  const verdict = scheduled
    ? `${title} is scheduled${affinityName ? ` in the group "${affinityName}"` : ""}.`
    : detailed(`${title} is not scheduled`, reason, message);
  const findings: Finding[] = [{ text: verdict, causes: copiesOf(binding).map((copy) => describeCopy(copy, view)) }];
  const stranded = strandedChange(template, binding);
  if (stranded) findings.push({ text: `${title} ${stranded}.` });
  const causes = Object.entries(excluded).map(([cluster, why]) => ({ text: `${cluster}: ${why}` }));
  return { placement, findings: causes.length > 0 ? [...findings, { text: "Excluded:", causes }] : findings };
}

/** What still differs between a template on the hub and its copies in the members. */
import type { Cluster } from "../../api/fleet/cluster.ts";
import type { OverridePolicy } from "../../api/fleet/policy.ts";
import type { RolloutStatus } from "../../api/fleet/rollout.ts";
import type { Binding } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import { valueAt } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import { claimantKeyOf, RETAIN_REPLICAS } from "../../fleet/marks.ts";
import { applyOverrides } from "../../fleet/overrides/apply.ts";
import { contentOf, isCleared } from "../../fleet/templates/content.ts";
import { withShare } from "../../fleet/works/render.ts";
import { findCondition } from "../../rules/conditions.ts";
import { sum } from "../../rules/rollout.ts";
import type { Holdup } from "../operation.ts";
import { titleOf } from "../target.ts";
import { counted, detailed } from "../wording.ts";
import { awaitedScheduler, type Copy, copiesOf, counterIn, readyIn } from "./copies.ts";

export type FleetView = {
  readonly template: KubeObject;
  readonly binding: Binding | undefined;
  readonly clusters: readonly Cluster[];
  readonly overrides: readonly OverridePolicy[];
  /** A staged rollout that is not complete. Members may then be at earlier revisions, so only their counts are judged. */
  readonly unfinished?: RolloutStatus;
};

const SUMMED_COUNTERS = ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"];
/** The kinds whose status the hub adds up. */
const SUMMED_KINDS = ["Deployment", "StatefulSet", "ReplicaSet", "DaemonSet"];

function isSummed({ apiVersion, kind }: KubeObject): boolean {
  return apiVersion === "apps/v1" && SUMMED_KINDS.includes(kind);
}

function replicasOf(object: KubeObject): number | undefined {
  const replicas = valueAt(object, ["spec", "replicas"]);
  return isSummed(object) && typeof replicas === "number" ? replicas : undefined;
}

/** The template as this member should have it. Throws if an override fails. */
function manifestFor(copy: Copy, { template, clusters, overrides }: FleetView): KubeObject {
  const cluster = clusters.find(({ metadata }) => metadata.name === copy.cluster);
  const share = replicasOf(template) === undefined ? undefined : { replicas: copy.assigned };
  const manifest = withShare(contentOf(template), share);
  return cluster ? applyOverrides(manifest, cluster, overrides) : manifest;
}

function replicaDifference(copy: Copy, view: FleetView): string | undefined {
  const manifest = manifestFor(copy, view);
  const running = counterIn(copy.report?.status, "replicas");
  const wanted = manifest.metadata.labels?.[RETAIN_REPLICAS] === "true" ? running : replicasOf(manifest);
  if (wanted === undefined) return undefined;
  const surplus = running - wanted;
  if (copy.ready === wanted && surplus === 0) return undefined;
  return `${copy.ready} of ${counted(wanted, "replica")} ready${surplus > 0 ? `, with ${surplus} too many` : ""}`;
}

/** Why an override keeps the hub from sending this member anything, if one does. */
export function overrideFailure(copy: Copy, view: FleetView): string | undefined {
  try {
    manifestFor(copy, view);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** Says so if the template has been edited since it lost its policy. */
export function strandedChange(template: KubeObject, binding: Binding): string | undefined {
  const isFollowed = claimantKeyOf(template) !== undefined || binding.spec.requiredBy !== undefined;
  if (isFollowed || isCleared(template, binding)) return undefined;
  return "has a change that will not reach its copies until a propagation policy claims it again";
}

function differenceIn(copy: Copy, view: FleetView): string | undefined {
  const { report } = copy;
  const generation = Number(view.template.metadata.generation ?? 0);
  const copied = counterIn(report?.status, "resourceTemplateGeneration");
  const failure = overrideFailure(copy, view);
  if (!copy.isAssigned) return `its copy has yet to be removed, and has ${copy.ready} ready`;
  if (failure !== undefined) return failure;
  if (!report?.applied) return detailed("its copy is not applied", report?.appliedMessage);
  if (report.health === "Unknown") return "it has not reported on its copy, or cannot be reached";
  if (isSummed(view.template) && copied < generation && !view.unfinished) {
    return `its copy is of generation ${copied} of the template, not ${generation}`;
  }
  return replicaDifference(copy, view) ?? (report.health === "Healthy" ? undefined : "its copy is not yet healthy");
}

function schedulingHoldup(binding: Binding, template: KubeObject): string | undefined {
  const { metadata, spec, status } = binding;
  const scheduled = findCondition(status?.conditions, "Scheduled");
  if (!isCleared(template, binding))
    return strandedChange(template, binding) ?? "has a change that is not scheduled yet";
  if (spec.placement === undefined) return undefined;
  if (scheduled?.status === "False") return detailed("is not scheduled", scheduled.reason, scheduled.message);
  const hasCount = replicasOf(template) === undefined || replicasOf(template) === (spec.replicas ?? 0);
  const isCurrent = hasCount && scheduled && status?.schedulerObservedGeneration === metadata.generation;
  return isCurrent ? undefined : detailed("has a change that is not scheduled yet", awaitedScheduler(binding));
}

function totalsDifference({ template, unfinished }: FleetView, copies: readonly Copy[]): string | undefined {
  if (!isSummed(template) || unfinished) return undefined;
  if (counterIn(template.status, "observedGeneration") < Number(template.metadata.generation ?? 0)) {
    return "has a status on the hub that is of an earlier generation";
  }
  const totalOf = (name: string): number => sum(copies.map(({ report }) => counterIn(report?.status, name)));
  const off = SUMMED_COUNTERS.find((name) => counterIn(template.status, name) !== totalOf(name));
  return off && `has ${off} ${counterIn(template.status, off)} on the hub, but ${totalOf(off)} in its members`;
}

/** Undefined once every copy is current and ready, no other is left, and the hub's status is their sum. */
export function fleetHoldup(view: FleetView): Holdup | undefined {
  const { template, binding } = view;
  const title = titleOf(template);
  if (binding === undefined) return { summary: `${title} is not claimed by a propagation policy` };
  const copies = copiesOf(binding);
  const differences = copies.map((copy) => differenceIn(copy, view));
  const behind = differences.filter(Boolean).length;
  const ready = isSummed(template) ? `, with ${readyIn(template.status)} ready` : "";
  const lag = `is up to date in ${copies.length - behind} of ${counted(copies.length, "cluster")}${ready}`;
  const trouble = schedulingHoldup(binding, template) ?? (behind > 0 ? lag : totalsDifference(view, copies));
  if (trouble === undefined) return undefined;
  const details = (): string[] =>
    copies.map(({ cluster }, index) => `${cluster}: ${differences[index] ?? "up to date"}`);
  return { summary: `${title} ${trouble}`, details };
}

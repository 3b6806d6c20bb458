/** A staged rollout's progress in each cluster, as data and in words. */
import { type ClusterProgress, isHalted, type RolloutStatus } from "../../api/fleet/rollout.ts";
import type { Binding } from "../../api/fleet/work.ts";
import { table } from "../wording.ts";
import { copiesOf } from "./copies.ts";

export type ClusterReport = Pick<ClusterProgress, "name" | "stage" | "revision" | "state" | "message"> & {
  /** Both are absent for a kind without replicas. */
  readonly desired?: number;
  readonly ready?: number;
};

export type RolloutReport = Omit<RolloutStatus, "change" | "halt" | "clusters" | "revisions"> & {
  readonly target: string;
  readonly clusters: readonly ClusterReport[];
};

export function reportOf(target: string, status: RolloutStatus, binding: Binding | undefined): RolloutReport {
  const { policy, phase, message, failure, stage, revision, lastGoodRevision } = status;
  const copies = binding?.spec.replicas === undefined ? [] : copiesOf(binding);
  const clusters = (status.clusters ?? []).map(({ name, stage, revision, state, message }) => {
    const copy = copies.find(({ cluster }) => cluster === name);
    return { name, stage, revision, state, message, desired: copy?.assigned, ready: copy?.ready };
  });
  return { target, policy, phase, message, failure, stage, revision, lastGoodRevision, clusters };
}

function revisionLabel({ revision }: ClusterReport, report: RolloutReport): string {
  if (report.phase === "Complete") return revision;
  if (revision === report.lastGoodRevision) return `${revision} (last good)`;
  return `${revision} (${revision === report.revision ? "new" : "superseded"})`;
}

function stateLabel({ state, message }: ClusterReport, { phase }: RolloutReport): string {
  // After a failure its turn will not come.
  if (state === "Waiting" && phase === "RollingBack") return "Untouched";
  if (message === undefined) return state;
  return state === "Settling" ? `${state} ${message}` : `${state}: ${message}`;
}

/** Such as `eu (canary): revision 5d41402abc (new), 1/2 ready. Updating: its copy is not healthy`. */
export function clusterLines(report: RolloutReport): string[] {
  return report.clusters.map((cluster) => {
    const { name, stage, desired, ready } = cluster;
    const count = desired === undefined ? "" : `, ${ready}/${desired} ready`;
    return `${name} (${stage}): revision ${revisionLabel(cluster, report)}${count}. ${stateLabel(cluster, report)}`;
  });
}

export function formatReport(report: RolloutReport): string {
  const rows = report.clusters.map((cluster) => [
    cluster.name,
    cluster.stage,
    revisionLabel(cluster, report),
    cluster.desired === undefined ? "-" : `${cluster.ready}/${cluster.desired}`,
    stateLabel(cluster, report),
  ]);
  const clusters = rows.length > 0 ? [table(["CLUSTER", "STAGE", "REVISION", "READY", "STATE"], rows)] : [];
  return [...clusters, `${report.target}: ${report.phase}. ${report.message}`].join("\n");
}

/** What a person can do next. `namespace` is given if the commands need it. */
export function adviceOn({ target, phase }: RolloutReport, namespace?: string): string | undefined {
  const subject = namespace ? `${target} -n ${namespace}` : target;
  if (isHalted(phase))
    return `\`flotilla rollout approve ${subject}\` goes on, and \`flotilla rollout abort ${subject}\` goes back.`;
  if (phase !== "RolledBack") return undefined;
  return "The template on the hub still has the failed change. Its next edit starts a new rollout.";
}

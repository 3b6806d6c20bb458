import type { ApiEnablement, Cluster, ClusterStatus } from "../../api/fleet/cluster.ts";
import type { Condition } from "../../api/types/meta-v1.ts";
import type { Client } from "../../client/client.ts";
import { discover } from "../../client/discovery.ts";
import { findCondition, withCondition } from "../../rules/conditions.ts";
import { textAt } from "../fields.ts";
import type { Probe } from "./probe.ts";

/** The latest probe, and for how long the probes have all passed, or all failed. */
export type Health = Probe & { readonly steadyMs: number };

export type Catalogue = {
  readonly kubernetesVersion: string | undefined;
  readonly apiEnablements: readonly ApiEnablement[];
  /** The group versions that are registered but did not answer. */
  readonly silent: readonly string[];
};

export type MemberFacts = Pick<ClusterStatus, "nodeSummary" | "resourceSummary"> & {
  readonly health: Health;
  readonly catalogue: Catalogue | undefined;
};

/** A member's readiness changes only once its probes have disagreed with it for this long. */
const READINESS_THRESHOLD_MS = 30_000;

export async function readCatalogue(member: Client): Promise<Catalogue> {
  const [version, { resources, failures }] = await Promise.all([member.getJson("/version"), discover(member)]);
  const apiVersions = [...new Set(resources.map(({ type }) => type.apiVersion))].sort();
  const apiEnablements = apiVersions.map((groupVersion) => ({
    groupVersion,
    resources: resources
      .filter(({ type }) => type.apiVersion === groupVersion)
      .map(({ type }) => ({ name: type.plural, kind: type.kind }))
      .sort((a, b) => a.name.localeCompare(b.name)),
  }));
  return { kubernetesVersion: textAt(version, "gitVersion"), apiEnablements, silent: [...failures.keys()].sort() };
}

function withReadiness(
  conditions: readonly Condition[] | undefined,
  health: Health,
  nowMs: number,
): readonly Condition[] {
  const { reason, message, steadyMs } = health;
  const status = reason === "ClusterReady" ? "True" : "False";
  const current = findCondition(conditions, "Ready");
  if (conditions && current && current.status !== status && steadyMs < READINESS_THRESHOLD_MS) return conditions;
  return withCondition(conditions, { type: "Ready", status, reason, message, lastTransitionTime: "" }, nowMs);
}

function withCatalogue(status: ClusterStatus, catalogue: Catalogue, nowMs: number): ClusterStatus {
  const { kubernetesVersion, silent } = catalogue;
  const verdict =
    silent.length === 0
      ? { status: "True", reason: "Complete", message: "collected complete APIEnablements from the cluster" }
      : { status: "False", reason: "Partial", message: `no answer from ${silent.join(", ")}` };
  // A group that is briefly silent has not stopped being served.
  const remembered = status.apiEnablements?.filter(({ groupVersion }) => silent.includes(groupVersion)) ?? [];
  return {
    ...status,
    kubernetesVersion,
    apiEnablements: [...catalogue.apiEnablements, ...remembered],
    conditions: withCondition(
      status.conditions,
      { type: "CompleteAPIEnablements", lastTransitionTime: "", ...verdict },
      nowMs,
    ),
  };
}

export function clusterStatusOf(cluster: Cluster, facts: MemberFacts, nowMs: number): ClusterStatus {
  const { health, catalogue, ...summaries } = facts;
  const status = {
    ...cluster.status,
    ...summaries,
    conditions: withReadiness(cluster.status?.conditions, health, nowMs),
  };
  return catalogue ? withCatalogue(status, catalogue, nowMs) : status;
}

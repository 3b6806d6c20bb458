import type { Cluster } from "../../api/fleet/cluster.ts";
import type { ClusterAffinity, FieldRequirement } from "../../api/fleet/policy.ts";
import { formatSelector, matchesSelector } from "../../api/labels.ts";
import type { ClusterTraits } from "./input.ts";

export function traitsOf({ metadata, spec }: Cluster): ClusterTraits {
  const { provider, region, zones } = spec;
  return { name: metadata.name, labels: metadata.labels, provider, region, zones };
}

/** The cluster's provider, region or zones. It is empty if the cluster does not say. */
export function fieldValues(cluster: ClusterTraits, field: string): readonly string[] {
  if (field === "zone") return cluster.zones ?? [];
  const value = field === "region" ? cluster.region : cluster.provider;
  return value ? [value] : [];
}

function meets(cluster: ClusterTraits, { key, operator, values = [] }: FieldRequirement): boolean {
  const isListed = fieldValues(cluster, key).some((value) => values.includes(value));
  return operator === "In" ? isListed : !isListed;
}

/** Why the affinity leaves the cluster out, or undefined if it takes it in. */
export function affinityMismatch(cluster: ClusterTraits, affinity: ClusterAffinity = {}): string | undefined {
  const { clusterNames = [], exclude = [], labelSelector, fieldSelector } = affinity;
  if (exclude.includes(cluster.name)) return "the policy excludes it by name";
  if (clusterNames.length > 0 && !clusterNames.includes(cluster.name))
    return "it is not among the policy's clusterNames";
  if (labelSelector && !matchesSelector(labelSelector, cluster.labels)) {
    return `its labels do not match ${formatSelector(labelSelector)}`;
  }
  const unmet = fieldSelector?.matchExpressions?.find((requirement) => !meets(cluster, requirement));
  return unmet && `it does not match ${unmet.key} ${unmet.operator} (${unmet.values?.join(", ") ?? ""})`;
}

export function matchesAffinity(cluster: Cluster, affinity: ClusterAffinity | undefined): boolean {
  return affinityMismatch(traitsOf(cluster), affinity) === undefined;
}

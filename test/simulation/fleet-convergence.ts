import { Clusters } from "../../src/api/fleet/cluster.ts";
import { PropagationPolicies } from "../../src/api/fleet/policy.ts";
import { ResourceBindings, Works } from "../../src/api/fleet/work.ts";
import { keyOf } from "../../src/api/object.ts";
import { nameOf } from "./convergence.ts";
import { FLEET_APPS } from "./fleet-user.ts";
import { conditionOf, imageOf } from "./pods.ts";
import { NAMESPACE } from "./user.ts";

/** All that the hub and its members hold of one application. */
export function traceOf({ hub, members }, { type, name }) {
  const key = `${NAMESPACE}/${name}`;
  const holdsIt = ({ spec }) => spec.workload.manifests.some((each) => each.kind === type.kind && keyOf(each) === key);
  return {
    template: hub.disk.get(type, key),
    policy: hub.disk.get(PropagationPolicies, key),
    binding: hub.disk.get(ResourceBindings, `${key}-${type.kind.toLowerCase()}`),
    works: hub.disk.list(Works).filter(holdsIt),
    copies: members.map((member) => ({ member, copy: member.disk.get(type, key) })).filter(({ copy }) => copy),
  };
}

export function sum(numbers) {
  return numbers.reduce((total, each) => total + each, 0);
}

/** The ways in which an application's copies are not what its template and policy ask. */
export function* placementProblems({ template, policy, binding, works, copies }) {
  if (template === undefined) {
    for (const orphan of [...(binding ? [binding] : []), ...works]) yield `${nameOf(orphan)} is an orphan`;
    for (const { member, copy } of copies) yield `${nameOf(copy)} in ${member.name} is an orphan`;
    return;
  }
  const name = nameOf(template);
  const { metadata, spec, status } = template;
  const { clusterAffinity, replicaScheduling } = policy.spec.placement;
  const held = copies.map(({ member, copy }) => `${member.name}=${copy.spec.replicas}`).sort();
  const assigned = (binding?.spec.clusters ?? []).map((target) => `${target.name}=${target.replicas ?? 0}`).sort();
  const total = sum(copies.map(({ copy }) => copy.spec.replicas));
  const isDuplicated = replicaScheduling.replicaSchedulingType === "Duplicated";
  const wanted = spec.replicas * (isDuplicated ? clusterAffinity.clusterNames.length : 1);

  if (metadata.deletionTimestamp) yield `${name} is still being deleted`;
  if (conditionOf(binding ?? {}, "Scheduled")?.status !== "True") yield `${name} is not scheduled`;
  if (String(held) !== String(assigned)) yield `${name} is assigned to [${assigned}] but runs in [${held}]`;
  if (works.length !== copies.length) yield `${name} has ${works.length} Works for ${copies.length} copies`;
  if (total !== wanted) yield `${name} has ${total} replicas in the fleet, not ${wanted}`;
  if (status?.observedGeneration !== metadata.generation || (status.availableReplicas ?? 0) !== wanted) {
    yield `${name} has a stale status: ${JSON.stringify(status)}`;
  }
  for (const { member, copy } of copies) {
    if (!clusterAffinity.clusterNames.includes(member.name)) yield `${name} is in ${member.name}, against its policy`;
    if (imageOf(copy) !== imageOf(template)) yield `${name} has ${imageOf(copy)} in ${member.name}`;
  }
}

export function* hubProblems(fleet, problemsOf = placementProblems) {
  for (const app of FLEET_APPS) yield* problemsOf(traceOf(fleet, app));
  for (const cluster of fleet.hub.disk.list(Clusters)) {
    if (conditionOf(cluster, "Ready")?.status !== "True" || cluster.spec.taints)
      yield `${nameOf(cluster)} is not usable`;
  }
}

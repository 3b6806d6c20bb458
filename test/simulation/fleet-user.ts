import { Clusters } from "../../src/api/fleet/cluster.ts";
import { PropagationPolicies } from "../../src/api/fleet/policy.ts";
import { WorkloadRebalancers } from "../../src/api/fleet/work.ts";
import { keyOf } from "../../src/api/object.ts";
import { Namespaces } from "../../src/api/types/core-v1.ts";
import { setCordon } from "../../src/operations/fleet/cordon.ts";
import { APPS } from "./manifests.ts";
import { NAMESPACE, User } from "./user.ts";

export const FLEET_APPS = APPS.filter(({ name }) => ["web", "api", "db"].includes(name));
const EVICTION = { key: "example.com/outage", effect: "NoExecute" };

/** Works on a hub: places workloads, moves them, and takes members out of service. */
export class FleetUser extends User {
  constructor(hub, memberNames) {
    super(hub, FLEET_APPS);
    this.memberNames = memberNames;
  }

  get habits() {
    return [
      "create",
      "scale",
      "scale",
      "roll",
      "remove",
      "move",
      "move",
      "move",
      "move",
      "cordon",
      "evict",
      "rebalance",
    ];
  }

  async setUp() {
    await this.cluster.client.create(Namespaces, { metadata: { name: NAMESPACE }, spec: {} });
    for (const app of this.apps) await this.cluster.client.create(PropagationPolicies, this.policyFor(app));
    for (let count = 0; count < 2; count++) await this.create();
  }

  async tidyUp() {
    for (const name of this.memberNames) await this.editTaints(name, () => undefined);
  }

  policyFor({ name, type: { apiVersion, kind } }) {
    const spec = { resourceSelectors: [{ apiVersion, kind, name }], placement: this.placement() };
    return { metadata: { namespace: NAMESPACE, name }, spec };
  }

  placement() {
    const { dice, memberNames } = this;
    const chosen = memberNames.filter(() => dice.chance(0.6));
    const clusterNames = chosen.length > 0 ? chosen : [dice.pick(memberNames)];
    const weightOf = (name) => ({ targetCluster: { clusterNames: [name] }, weight: dice.between(1, 3) });
    const divided = { replicaSchedulingType: "Divided", replicaDivisionPreference: "Weighted" };
    const replicaScheduling = dice.pick([
      { replicaSchedulingType: "Duplicated" },
      { ...divided, weightPreference: { staticWeightList: clusterNames.map(weightOf) } },
      { ...divided, weightPreference: { dynamicWeight: "AvailableReplicas" } },
      { ...divided, replicaDivisionPreference: "Aggregated" },
    ]);
    return { clusterAffinity: { clusterNames }, replicaScheduling };
  }

  editTaints(name, edit) {
    const change = (cluster) => ({ ...cluster, spec: { ...cluster.spec, taints: edit(cluster.spec.taints ?? []) } });
    return this.cluster.client.modify(Clusters, { name }, change);
  }

  async move() {
    const policy = this.dice.pick(this.cluster.disk.list(PropagationPolicies));
    const placement = this.placement();
    this.announce("change a placement", `${keyOf(policy)} to ${JSON.stringify(placement)}`);
    await this.patch(
      PropagationPolicies,
      policy,
      [{ op: "replace", path: "/spec/placement", value: placement }],
      "json",
    );
  }

  async cordon() {
    const options = { name: this.dice.pick(this.memberNames), cordoned: this.dice.chance(0.5) };
    this.announce("cordon or uncordon a member", JSON.stringify(options));
    await setCordon(this.cluster.client, options);
  }

  async evict() {
    const name = this.dice.pick(this.memberNames);
    this.announce("taint or untaint a member", name);
    await this.editTaints(name, (taints) => {
      const others = taints.filter(({ key }) => key !== EVICTION.key);
      return others.length < taints.length ? others : [...others, EVICTION];
    });
  }

  async rebalance() {
    const workloads = this.workloads().map(({ apiVersion, kind, metadata: { namespace, name } }) => {
      return { apiVersion, kind, namespace, name };
    });
    if (workloads.length === 0) return;
    this.announce("rebalance", "every workload");
    await this.cluster.client.create(WorkloadRebalancers, { metadata: { generateName: "all-" }, spec: { workloads } });
  }
}

import { Clusters } from "../../src/api/fleet/cluster.ts";
import { CLUSTER_NAMESPACE } from "../../src/api/fleet/names.ts";
import { Namespaces, Secrets } from "../../src/api/types/core-v1.ts";
import { administrator } from "../../src/apiserver/identity.ts";
import { hubComponents, hubParts } from "../../src/cluster/hub-standard.ts";
import { MEMBER_FIELD_MANAGER } from "../../src/fleet/members/members.ts";
import { bootImage, Cluster } from "./cluster.ts";
import { ClusterDrains } from "./cluster-drains.ts";
import { clusterProblems } from "./convergence.ts";
import { Failbacks } from "./failbacks.ts";
import { Faults } from "./faults.ts";
import { hubProblems } from "./fleet-convergence.ts";
import { FleetUser } from "./fleet-user.ts";
import { Link } from "./link.ts";
import { Machine, SPARE_CPUS } from "./machine.ts";
import { Moves } from "./moves.ts";
import { FAILBACK_APP, STAGED_APP, StagedUser } from "./staged-user.ts";
import { Stages } from "./stages.ts";
import { startStandardCluster } from "./standard-cluster.ts";

const MEMBER_NAMES = ["ap", "eu", "us"];
/** Short, so that a partition can outlast it. */
const FAILOVER_AFTER_MS = 20_000;

export async function prepareHub(credentials) {
  const parts = hubParts(credentials);
  const components = hubComponents(credentials, { failoverAfterMs: FAILOVER_AFTER_MS });
  return { credentials, parts, components, image: await bootImage(parts, components) };
}

/** The hub wants an address and a token for each member, but uses neither: it is handed a Link. */
async function register({ client }, name) {
  const secretRef = { namespace: CLUSTER_NAMESPACE, name };
  await client.create(Secrets, { metadata: secretRef, stringData: { token: "unused" } });
  await client.create(Clusters, {
    metadata: { name },
    spec: { syncMode: "Push", apiEndpoint: "https://127.0.0.1:1", secretRef },
  });
}

async function startFleet(world, prepared, cpuRange) {
  const members = [];
  for (const name of MEMBER_NAMES) {
    members.push(await startStandardCluster(world, name, prepared.cluster, [world.dice.between(...cpuRange)]));
  }
  const hub = new Cluster(world, "hub", prepared.hub);
  await world.clock.settle();
  const localTransport = ({ metadata }, signal) =>
    links[MEMBER_NAMES.indexOf(metadata.name)].transport(administrator("hub"), MEMBER_FIELD_MANAGER, signal);
  const options = { failoverAfterMs: FAILOVER_AFTER_MS, localTransport };
  const controllers = hub.run("controllers", () => hubComponents(prepared.hub.credentials, options));
  const links = members.map((member) => new Link(world, controllers, member));
  await hub.client.create(Namespaces, { metadata: { name: CLUSTER_NAMESPACE }, spec: {} });
  for (const name of MEMBER_NAMES) await register(hub, name);
  await world.clock.settle();
  return { hub, members, links };
}

function scenarioOn(fleet, user, problemsOf, alsoWatched = []) {
  const { hub, members, links } = fleet;
  const moves = new Moves(fleet);
  const watched = ["works", "resourcebindings", "clusters", "propagationpolicies", ...alsoWatched];
  return {
    user,
    faults: new Faults(hub.world, [hub, hub, ...members], { watched, memberLinks: links }),
    atRest() {
      for (const member of members) member.rollouts.reopenAccounts();
      moves.shelterWhatIsWhole();
    },
    makeRoom: () => members.map((member) => new Machine(member, SPARE_CPUS)),
    problems: async () => [...problemsOf(), ...(await Promise.all(members.map(clusterProblems))).flat()],
  };
}

/** A hub and three members of one node each. */
export async function fleetScenario(world, prepared) {
  const fleet = await startFleet(world, prepared, [3, 10]);
  return scenarioOn(fleet, new FleetUser(fleet.hub, MEMBER_NAMES), () => hubProblems(fleet));
}

/** A roomier fleet, with a staged rollout, failback and drains of members. */
export async function stagedScenario(world, prepared) {
  const fleet = await startFleet(world, prepared, [12, 16]);
  const drains = new ClusterDrains(fleet);
  const user = new StagedUser(fleet.hub, MEMBER_NAMES, drains);
  const judges = { [STAGED_APP]: new Stages(fleet, user), [FAILBACK_APP]: new Failbacks(fleet) };
  const problemsOf = (found) => (found.template ? judges[found.template.metadata.name].problems(found) : []);
  return scenarioOn(fleet, user, () => [...hubProblems(fleet, problemsOf), ...drains.problems()], ["stagedrollouts"]);
}

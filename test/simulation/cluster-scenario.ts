import { clusterProblems } from "./convergence.ts";
import { Faults } from "./faults.ts";
import { GuardedUser } from "./guarded-user.ts";
import { Guards } from "./guards.ts";
import { Machine, SPARE_CPUS } from "./machine.ts";
import { NodeDrains } from "./node-drains.ts";
import { startStandardCluster } from "./standard-cluster.ts";
import { User } from "./user.ts";

function scenarioOn(cluster, user, features = []) {
  return {
    user,
    faults: new Faults(cluster.world, [cluster]),
    atRest: () => cluster.rollouts.reopenAccounts(),
    makeRoom: () => new Machine(cluster, SPARE_CPUS),
    problems: async () => [...(await clusterProblems(cluster)), ...features.flatMap((each) => [...each.problems()])],
  };
}

/** One cluster whose three nodes are often too small for what it is asked to run. */
export async function clusterScenario(world, prepared) {
  const cpus = Array.from({ length: 3 }, () => world.dice.between(2, 4));
  const cluster = await startStandardCluster(world, "cluster", prepared.cluster, cpus);
  return scenarioOn(cluster, new User(cluster));
}

/** A roomier one, with auto-rollback, restarts for new configuration, and node drains. */
export async function guardedScenario(world, prepared) {
  const cpus = Array.from({ length: 3 }, () => world.dice.between(3, 8));
  const cluster = await startStandardCluster(world, "cluster", prepared.cluster, cpus);
  const drains = new NodeDrains(cluster);
  return scenarioOn(cluster, new GuardedUser(cluster, drains), [new Guards(cluster), drains]);
}

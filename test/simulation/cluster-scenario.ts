import { clusterProblems } from "./convergence.ts";
import { Faults } from "./faults.ts";
import { Machine } from "./machine.ts";
import { startStandardCluster } from "./standard-cluster.ts";
import { User } from "./user.ts";

const SPARE_CPUS = 64;

/** One cluster whose three nodes are often too small for what it is asked to run. */
export async function clusterScenario(world, prepared) {
  const cpus = Array.from({ length: 3 }, () => world.dice.between(2, 4));
  const cluster = await startStandardCluster(world, "cluster", prepared.cluster, cpus);
  const user = new User(cluster);
  return {
    user,
    faults: new Faults(world, [cluster]),
    atRest: () => cluster.rollouts.reopenAccounts(),
    makeRoom: () => new Machine(cluster, SPARE_CPUS),
    problems: () => clusterProblems(cluster),
  };
}

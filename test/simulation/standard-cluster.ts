import { standardComponents, standardParts } from "../../src/cluster/standard.ts";
import { createCredentials } from "../../src/pki/credentials.ts";
import { guardCapacity } from "./capacity.ts";
import { bootImage, Cluster } from "./cluster.ts";
import { Machine } from "./machine.ts";
import { Rollouts } from "./rollouts.ts";

/** What is the same for every seed, and slow to make. */
export async function prepareStandardCluster() {
  const credentials = await createCredentials();
  const parts = standardParts(credentials);
  const components = standardComponents(credentials);
  return { credentials, parts, components, image: await bootImage(parts, components) };
}

/** A cluster with a node of each size in `cpus`, and its invariants in force. */
export async function startStandardCluster(world, name, prepared, cpus) {
  const cluster = new Cluster(world, name, prepared);
  guardCapacity(cluster);
  cluster.rollouts = new Rollouts(cluster);
  await world.clock.settle();
  cluster.run("controllers", () => standardComponents(prepared.credentials, ["scheduler"]));
  cluster.run("scheduler", () => standardComponents(prepared.credentials, ["controllers"]));
  for (const size of cpus) new Machine(cluster, size);
  await world.clock.settle();
  return cluster;
}

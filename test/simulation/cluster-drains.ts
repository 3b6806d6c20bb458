import { Clusters } from "../../src/api/fleet/cluster.ts";
import { setCordon } from "../../src/operations/fleet/cordon.ts";
import { drainCluster } from "../../src/operations/fleet/drain.ts";
import { Command } from "./command.ts";
import { nameOf } from "./convergence.ts";
import { traceOf } from "./fleet-convergence.ts";
import { FLEET_APPS } from "./fleet-user.ts";
import { conditionOf } from "./pods.ts";

/**
 * Drains one member at a time, and uncordons it afterwards. A drain that reports success has left nothing assigned to the
 * member and, unless that was out of reach, nothing in it. That replacements come first is checked by `Moves`.
 */
export class ClusterDrains {
  #fleet;
  #command;
  /** The members that the hub has taken for down since the drain began. */
  #unreachable = new Set();

  constructor(fleet) {
    this.#fleet = fleet;
    this.#command = new Command(fleet.hub, "drain");
    fleet.hub.disk.observers.push((current) => Clusters.is(current) && this.#noteHealth(current));
  }

  get isBusy() {
    return this.#command.isBusy;
  }

  begin(name) {
    this.#unreachable.clear();
    this.#noteHealth(this.#fleet.hub.disk.get(Clusters, name));
    this.#command.run(async (client, options) => {
      await drainCluster(client, { ...options, cluster: name, timeoutMs: 60_000 });
      if (!options.signal.aborted) this.#checkEmpty(name);
      await setCordon(client, { name, cordoned: false });
    });
  }

  *problems() {
    if (this.isBusy) yield "a drain has not finished";
  }

  #noteHealth(cluster) {
    if (conditionOf(cluster, "Ready")?.status !== "True") this.#unreachable.add(cluster.metadata.name);
  }

  #checkEmpty(name) {
    const { world } = this.#fleet.hub;
    world.count("checks of cluster drains");
    for (const { binding, copies } of FLEET_APPS.map((app) => traceOf(this.#fleet, app))) {
      const isAssigned = binding?.spec.clusters?.some((target) => target.name === name);
      const isLeft = copies.some(({ member }) => member.name === name) && !this.#unreachable.has(name);
      if (isAssigned || isLeft) world.fail(`the drain of ${name} ended with ${nameOf(binding)} still there`);
    }
  }
}

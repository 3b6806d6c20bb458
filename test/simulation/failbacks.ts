import { Clusters } from "../../src/api/fleet/cluster.ts";
import { ResourceBindings } from "../../src/api/fleet/work.ts";
import { nameOf } from "./convergence.ts";
import { placementProblems, sum } from "./fleet-convergence.ts";
import { conditionOf } from "./pods.ts";
import { FAILBACK_APP, FAILBACK_SECONDS } from "./staged-user.ts";

function sharesIn({ spec }) {
  return new Map((spec.clusters ?? []).map(({ name, replicas = 0 }) => [name, replicas]));
}

function isEvicting({ spec }, name) {
  return spec.gracefulEvictionTasks?.some(({ fromCluster }) => fromCluster === name) ?? false;
}

/**
 * A member that lost its replicas does not get them back from healthy ones before it has been open for the waiting time.
 * The time counts from its first recovery, since a hub with a late watch cannot know of a relapse.
 */
export class Failbacks {
  #fleet;
  /** Since when each member has been ready and untainted. */
  #openSinceMs = new Map();
  /** For each member that was evicted from, when it first recovered. */
  #recoveredAtMs = new Map();

  constructor(fleet) {
    this.#fleet = fleet;
    fleet.hub.disk.observers.push((current, previous) => {
      if (Clusters.is(current)) this.#clusterChanged(current);
      const isOurs = ResourceBindings.is(current) && current.spec.resource.name === FAILBACK_APP;
      if (isOurs && previous) this.#bindingChanged(current, previous);
    });
  }

  /** In the end the shares are even again. */
  *problems(found) {
    yield* placementProblems(found);
    const shareOf = (member) => found.copies.find((each) => each.member === member)?.copy.spec.replicas ?? 0;
    const shares = this.#fleet.members.map(shareOf);
    if (Math.max(...shares) - Math.min(...shares) > 1)
      yield `${nameOf(found.template)} has not failed back: [${shares}]`;
  }

  #clusterChanged(cluster) {
    const { name } = cluster.metadata;
    const nowMs = this.#fleet.hub.world.elapsedMs;
    if (conditionOf(cluster, "Ready")?.status !== "True" || cluster.spec.taints?.length) this.#openSinceMs.delete(name);
    else if (!this.#openSinceMs.has(name)) this.#openSinceMs.set(name, nowMs);
    if (this.#recoveredAtMs.get(name) === Infinity && this.#openSinceMs.has(name)) this.#recoveredAtMs.set(name, nowMs);
  }

  #bindingChanged(binding, previous) {
    const { world } = this.#fleet.hub;
    const [now, before] = [sharesIn(binding), sharesIn(previous)];
    // A change of size, or another member's failure, may put replicas anywhere that is open.
    const isVoluntary = sum([...now.values()]) === sum([...before.values()]) && !this.#evicts(binding, previous);
    for (const { name } of this.#fleet.members) {
      if (before.has(name) && !now.has(name) && isEvicting(binding, name)) {
        this.#recoveredAtMs.set(name, this.#openSinceMs.get(name) ?? Infinity);
      }
      if (!now.has(name) || !this.#recoveredAtMs.has(name)) continue;
      const openMs = world.elapsedMs - this.#recoveredAtMs.get(name);
      this.#recoveredAtMs.delete(name);
      if (!isVoluntary) continue;
      world.count("checks of failbacks");
      if (openMs < FAILBACK_SECONDS * 1000)
        world.fail(`${FAILBACK_APP} failed back to ${name} after only ${openMs} ms`);
    }
  }

  #evicts(binding, previous) {
    return [...sharesIn(previous).keys()].some((name) => !sharesIn(binding).has(name) && !this.#openSinceMs.has(name));
  }
}

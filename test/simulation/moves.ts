import { Pods } from "../../src/api/types/core-v1.ts";
import { nameOf } from "./convergence.ts";
import { placementProblems, sum, traceOf } from "./fleet-convergence.ts";
import { FLEET_APPS } from "./fleet-user.ts";
import { isAvailable, workloadUidOf } from "./pods.ts";

/**
 * Every move makes before it breaks. From a moment when an application is whole, the hub may never shrink or delete a
 * copy so that the fleet keeps fewer ready replicas than the template asks for. That holds until the template is edited,
 * or the application falls short for a reason of a member's own.
 */
export class Moves {
  #fleet;
  /** The template as it was when the application was last seen whole, by name. */
  #sheltered = new Map();

  constructor(fleet) {
    this.#fleet = fleet;
    for (const member of fleet.members) {
      member.disk.observers.push((current, previous) => {
        if (previous?.kind === "Pod" && isAvailable(previous) && !isAvailable(current)) this.#podLost(previous);
        else if (previous?.kind !== "ReplicaSet" && (current?.spec?.replicas ?? 0) < previous?.spec?.replicas) {
          this.#checkShrinking(member, previous);
        }
      });
    }
  }

  /** Call it when no work is under way. */
  shelterWhatIsWhole() {
    for (const app of FLEET_APPS) {
      const found = traceOf(this.#fleet, app);
      const isWhole = found.template && placementProblems(found).next().done;
      if (isWhole && this.#kept(found) >= found.template.spec.replicas) this.#sheltered.set(app.name, found.template);
    }
  }

  /** The ready pods that their members have not been told to give up. */
  #kept({ copies }) {
    const keptIn = ({ member: { disk }, copy }) => {
      const pods = disk.list(Pods).filter((pod) => isAvailable(pod) && workloadUidOf(pod, disk) === copy.metadata.uid);
      return Math.min(pods.length, copy.spec.replicas);
    };
    return sum(copies.map(keptIn));
  }

  #find(name) {
    return traceOf(
      this.#fleet,
      FLEET_APPS.find((app) => app.name === name),
    );
  }

  /** A pod that its copy still wants is one that the hub may be counting on. */
  #podLost(pod) {
    const name = pod.metadata.labels.app;
    const holder = this.#find(name).copies.find(
      ({ member, copy }) => workloadUidOf(pod, member.disk) === copy.metadata.uid,
    );
    if (holder && this.#kept({ copies: [holder] }) < holder.copy.spec.replicas) this.#sheltered.delete(name);
  }

  #checkShrinking(member, copy) {
    const found = this.#find(copy.metadata.name);
    const version = (template) => `${template?.metadata.uid} ${template?.metadata.generation}`;
    if (!found.template || version(found.template) !== version(this.#sheltered.get(copy.metadata.name))) return;
    const [kept, { replicas }] = [this.#kept(found), found.template.spec];
    member.world.count("checks of moves");
    if (kept >= replicas) return;
    member.world.fail(
      `shrinking ${nameOf(copy)} in ${member.name} left the fleet ${kept} ready replicas of ${replicas}`,
    );
  }
}

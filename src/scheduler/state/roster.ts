import type { Pod } from "../../api/types/core-v1.ts";
import type { Resident } from "./node-state.ts";

/** Pods that each belong to a node, found by uid or by the node's name. */
export class Roster {
  readonly #byUid = new Map<string, Resident>();
  readonly #byNode = new Map<string, Set<Resident>>();

  get size(): number {
    return this.#byUid.size;
  }

  get(uid: string): Resident | undefined {
    return this.#byUid.get(uid);
  }

  some(isWanted: (pod: Pod) => boolean): boolean {
    for (const { pod } of this.#byUid.values()) if (isWanted(pod)) return true;
    return false;
  }

  podsOn(nodeName: string): Pod[] {
    return Array.from(this.#byNode.get(nodeName) ?? [], ({ pod }) => pod);
  }

  set(pod: Pod, nodeName: string): Resident {
    this.delete(pod.metadata.uid);
    const resident = { pod, nodeName };
    this.#byUid.set(pod.metadata.uid, resident);
    this.#byNode.set(nodeName, (this.#byNode.get(nodeName) ?? new Set<Resident>()).add(resident));
    return resident;
  }

  delete(uid: string): Resident | undefined {
    const resident = this.#byUid.get(uid);
    if (resident === undefined) return undefined;
    this.#byUid.delete(uid);
    const neighbours = this.#byNode.get(resident.nodeName);
    neighbours?.delete(resident);
    if (neighbours?.size === 0) this.#byNode.delete(resident.nodeName);
    return resident;
  }
}

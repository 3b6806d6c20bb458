import { ApiError, isNotFound } from "../../api/errors.ts";
import type { KubeObject } from "../../api/object.ts";
import type { OwnerReference } from "../../api/types/meta-v1.ts";
import type { Client } from "../../client/client.ts";
import { BoundedMap } from "../../environment/bounded-map.ts";
import { FOREGROUND_FINALIZER, isHeldBy, ownersOf } from "./graph.ts";
import type { Monitors } from "./monitors.ts";
import type { Owner, OwnerState } from "./plan.ts";

const REMEMBERED = 4096;

/** Asks the API about owners, because a cache that lacks one may merely be behind. */
export class OwnerLookup {
  readonly #client: Client;
  readonly #monitors: Monitors;
  /** A uid is never used twice, so one answer serves all of an absent owner's dependants. */
  readonly #absent = new BoundedMap<string, true>(REMEMBERED);
  readonly #seenDeleted = new BoundedMap<string, true>(REMEMBERED);

  constructor(client: Client, monitors: Monitors) {
    this.#client = client;
    this.#monitors = monitors;
  }

  /** The watch's word is the only proof left when an owner's whole kind goes with it. */
  noteDeleted(uid: string): void {
    this.#seenDeleted.set(uid, true);
  }

  ownersOf(dependant: KubeObject): Promise<Owner[]> {
    const { namespace } = dependant.metadata;
    return Promise.all(
      ownersOf(dependant).map(async (reference) => ({ reference, state: await this.#stateOf(reference, namespace) })),
    );
  }

  async #stateOf(reference: OwnerReference, namespace: string | undefined): Promise<OwnerState> {
    const { name, uid } = reference;
    const type = this.#monitors.typeOf(reference);
    if (type === undefined) return this.#stateOfUnserved(uid);
    if (type.namespaced && !namespace) return "invalid";
    const identity = [type.group, type.kind, namespace, name, uid].join("/");
    if (this.#absent.get(identity)) return "absent";
    try {
      const owner = await this.#client.get(type, { namespace, name });
      if (owner.metadata.uid === uid) return isHeldBy(FOREGROUND_FINALIZER, owner) ? "waiting" : "present";
    } catch (error) {
      if (!isNotFound(error)) throw error;
      // A path that is no longer served answers 404 too, but names no object.
      if (!(error instanceof ApiError && error.details?.name)) return this.#stateOfUnserved(uid);
    }
    this.#absent.set(identity, true);
    return "absent";
  }

  #stateOfUnserved(uid: string): OwnerState {
    return this.#seenDeleted.get(uid) ? "absent" : "unresolved";
  }
}

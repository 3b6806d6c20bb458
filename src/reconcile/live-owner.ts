import { ApiError, conflict } from "../api/errors.ts";
import { type Draft, isBeingDeleted, type KubeObject, keyOfRef } from "../api/object.ts";
import type { ComponentContext } from "./component.ts";

const FORBIDDEN = 403;

/**
 * A cache may still show an owner that has been deleted. Whatever is made for that owner is collected at once, and then
 * made again, as fast as the machine allows. So a plan asks the API about an owner before it first creates for it.
 */
export class LiveOwners {
  readonly #context: ComponentContext;
  readonly #checks = new Map<string, Promise<void>>();

  constructor(context: ComponentContext) {
    this.#context = context;
  }

  /** Rejects with a conflict if the draft's controller is gone or going, and the cache does not know. */
  async confirm({ metadata }: Draft<KubeObject>): Promise<void> {
    const reference = metadata.ownerReferences?.find(({ controller }) => controller);
    const informer = reference && this.#context.informers.ofKind(reference);
    if (reference === undefined || informer === undefined) return;
    const { type } = informer;
    const ref = { namespace: type.namespaced ? metadata.namespace : undefined, name: reference.name };
    const isAlive = (owner: KubeObject | undefined): boolean =>
      owner?.metadata.uid === reference.uid && !isBeingDeleted(owner);
    if (!isAlive(informer.get(keyOfRef(ref)))) return;

    const ask = async (): Promise<void> => {
      try {
        if (!isAlive(await this.#context.client.find(type, ref))) throw conflict(type, ref.name, "it has been deleted");
      } catch (error) {
        // Not every standard role may read the owners that it works for.
        if (!(error instanceof ApiError && error.code === FORBIDDEN)) throw error;
      }
    };
    const check = this.#checks.get(reference.uid) ?? ask();
    this.#checks.set(reference.uid, check);
    await check;
  }
}

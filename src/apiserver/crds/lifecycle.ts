import { isConflict, isNotFound } from "../../api/errors.ts";
import { isBeingDeleted, isKubeObject, type KubeObject, withMetadata } from "../../api/object.ts";
import { type ResourceType, resourceType } from "../../api/resource-type.ts";
import { type CustomResourceDefinition, CustomResourceDefinitions } from "../../api/types/apiextensions-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import type { ServerContext } from "../context.ts";
import { storageVersionOf } from "./conversion.ts";
import { CLEANUP_FINALIZER } from "./definition.ts";
import type { Serving } from "./serving.ts";
import { plannedStatus } from "./status.ts";

const DELETIONS_AT_ONCE = 64;

/** Accepts names, establishes definitions, and deletes a definition's objects before the definition itself. */
export class Lifecycle {
  readonly #server: ServerContext;
  readonly #serving: Serving;
  /** Its keys are groups, so that two definitions never claim one name at once. */
  readonly #queue: WorkQueue;
  /** The definitions, by name, whose objects are being listened to. */
  readonly #listening = new Set<string>();

  constructor(server: ServerContext, serving: Serving) {
    this.#server = server;
    this.#serving = serving;
    this.#queue = new WorkQueue({ clock: server.clock, signal: server.signal, workers: 4 });
  }

  run(): Promise<void> {
    const { reader, log, signal } = this.#server;
    reader.onChange(CustomResourceDefinitions, (current, previous) => {
      const definition = current ?? previous;
      if (definition) this.#queue.add(definition.spec.group);
    });
    return this.#queue.run(async (group) => {
      const failures = await this.#reconcileGroup(group);
      if (failures.length === 0) return this.#queue.succeeded(group);
      this.#queue.retry(group);
      for (const error of failures) {
        if (signal.aborted || isConflict(error) || isNotFound(error)) continue;
        log.warn("cannot reconcile a CustomResourceDefinition", { group, error: messageOf(error) });
      }
    });
  }

  /** Returns what went wrong, so that one stuck definition does not hold up the rest of its group. */
  async #reconcileGroup(group: string): Promise<unknown[]> {
    const failures: unknown[] = [];
    for (const definition of this.#definitionsIn(group)) {
      const work = isBeingDeleted(definition) ? this.#cleanUp(definition) : this.#updateStatus(definition);
      await work.catch((error: unknown) => failures.push(error));
    }
    return failures;
  }

  #definitionsIn(group: string): CustomResourceDefinition[] {
    return this.#server.reader.list(CustomResourceDefinitions).filter(({ spec }) => spec.group === group);
  }

  async #updateStatus(definition: CustomResourceDefinition): Promise<void> {
    const { client, clock } = this.#server;
    const { name } = definition.metadata;
    const others = this.#definitionsIn(definition.spec.group).filter(({ metadata }) => metadata.name !== name);
    const status = plannedStatus(definition, others, clock.nowMs());
    if (deepEqual(status, definition.status)) return;
    await client.update(CustomResourceDefinitions, { ...definition, status }, { subresource: "status" });
  }

  async #cleanUp(definition: CustomResourceDefinition): Promise<void> {
    const { client, reader } = this.#server;
    const { name, finalizers = [] } = definition.metadata;
    if (!finalizers.includes(CLEANUP_FINALIZER)) return;
    const stored = storedType(definition);
    if (!this.#serving.isShadowed(name) && reader.list(stored).length > 0) {
      this.#wakeWhenEmptied(name, stored);
      await this.#deleteObjects(name, stored);
      if (reader.list(stored).length > 0) return;
    }
    const released = withMetadata(definition, { finalizers: finalizers.filter((each) => each !== CLEANUP_FINALIZER) });
    await client.update(CustomResourceDefinitions, released);
  }

  /** Objects with finalizers of their own go later, and the definition waits for them. */
  #wakeWhenEmptied(name: string, stored: ResourceType<KubeObject>): void {
    if (this.#listening.has(name)) return;
    this.#listening.add(name);
    const { reader } = this.#server;
    reader.onChange(stored, (current) => {
      const definition = current === undefined ? reader.get(CustomResourceDefinitions, { name }) : undefined;
      if (definition && isBeingDeleted(definition)) this.#queue.add(stored.group);
    });
  }

  async #deleteObjects(name: string, stored: ResourceType<KubeObject>): Promise<void> {
    const { client, reader, transact } = this.#server;
    const resources = this.#serving.resourcesOf(name);
    // The storage version needs no conversion, whose webhook may have been uninstalled already.
    const served = resources.find(({ type }) => type.version === stored.version) ?? resources[0];
    const remove = async ({ metadata }: KubeObject): Promise<void> => {
      // With no version served, nobody could remove an object's finalizers.
      if (served === undefined) return transact((transaction) => transaction.remove(stored, metadata));
      await client.delete(served.type, metadata).catch((error: unknown) => {
        if (!isNotFound(error)) throw error;
      });
    };
    const objects = reader.list(stored).filter((object) => served === undefined || !isBeingDeleted(object));
    for (let start = 0; start < objects.length; start += DELETIONS_AT_ONCE) {
      await Promise.all(objects.slice(start, start + DELETIONS_AT_ONCE).map(remove));
    }
  }
}

/** Matches a definition's objects in whichever version they were stored. */
function storedType({ spec }: CustomResourceDefinition): ResourceType<KubeObject> {
  const { kind, plural } = spec.names;
  const names = { group: spec.group, version: storageVersionOf(spec) ?? "", kind, plural };
  return { ...resourceType({ ...names, namespaced: spec.scope === "Namespaced" }), is: isKubeObject };
}

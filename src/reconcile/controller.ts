import { isAlreadyExists, isConflict, isNamespaceTerminating, isNotFound } from "../api/errors.ts";
import { controllerOf, type KubeObject, keyOf, keyOfRef } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import { messageOf } from "../environment/errors.ts";
import type { Action } from "./actions.ts";
import type { Component, ComponentContext } from "./component.ts";
import type { ChangeListener, Informer } from "./informer.ts";
import { perform } from "./perform.ts";
import { WorkQueue } from "./work-queue.ts";

/** The ways in which a controller says what should wake it. Each returns the informer that it listens to. */
export type Triggers = {
  enqueue(key: string): void;
  /** Every change to an object wakes that object's key. */
  primary<T extends KubeObject>(type: ResourceType<T>): Informer<T>;
  /** Every change to an object wakes the key of its controlling owner, if that is of this kind. */
  owned<T extends KubeObject>(type: ResourceType<T>, owner: ResourceType<KubeObject>): Informer<T>;
  /** Every change wakes the keys that the function returns. */
  related<T extends KubeObject>(
    type: ResourceType<T>,
    keys: (...change: Parameters<ChangeListener<T>>) => Iterable<string>,
  ): Informer<T>;
};

export type Reconciler<Observed> = {
  /** Gathers from the caches all that the plan needs, or undefined if the key's object is gone. */
  observe(key: string): Observed | undefined;
  plan(observed: Observed, nowMs: number): readonly Action[];
};

export type ControllerDefinition<Observed> = Omit<Component, "run"> & {
  readonly workers?: number;
  setUp(on: Triggers, context: ComponentContext): Reconciler<Observed>;
};

/** Workers mostly wait for the disk, and writes that wait together share one flush. */
const DEFAULT_WORKERS = 16;
/** A stale cache explains a few failures in a row, but not this many. */
const FAILURES_WORTH_A_WARNING = 10;

/** Turns a pure plan into a running component. This loop is the only one that controllers have. */
export function defineController<Observed>(definition: ControllerDefinition<Observed>): Component {
  const { workers = DEFAULT_WORKERS, setUp, ...identity } = definition;

  async function run(context: ComponentContext): Promise<void> {
    const { clock, informers, log, signal } = context;
    const queue = new WorkQueue({ clock, signal, workers });
    const reconciler = setUp(triggersFor(queue, context), context);
    await informers.synced();
    await queue.run(async (key) => {
      try {
        const observed = reconciler.observe(key);
        if (observed === undefined) return queue.forget(key);
        const actions = reconciler.plan(observed, clock.nowMs());
        if (actions.length > 0) await perform(actions, context, (atMs) => queue.addAt(key, atMs));
        queue.succeeded(key);
      } catch (error) {
        if (signal.aborted) return;
        const failures = queue.retry(key);
        log[levelOf(error, failures)]("will retry", { key, failures, error: messageOf(error) });
      }
    });
  }

  return { ...identity, run };
}

function levelOf(error: unknown, failures: number): "debug" | "warn" | "error" {
  if (error instanceof TypeError || error instanceof RangeError) return "error";
  if (isNamespaceTerminating(error)) return "debug";
  const isRace = isConflict(error) || isNotFound(error) || isAlreadyExists(error);
  return failures === (isRace ? FAILURES_WORTH_A_WARNING : 1) ? "warn" : "debug";
}

function triggersFor(queue: WorkQueue, { informers, signal }: ComponentContext): Triggers {
  const related: Triggers["related"] = (type, keys) => {
    const informer = informers.of(type);
    informer.onChange((current, previous) => {
      for (const key of keys(current, previous)) queue.add(key);
    }, signal);
    return informer;
  };
  return {
    enqueue: (key) => queue.add(key),
    related,
    primary: (type) => related(type, (current, previous) => keysOf(current ?? previous)),
    owned: (type, owner) =>
      related(type, (current, previous) => [...ownerKeysOf(current, owner), ...ownerKeysOf(previous, owner)]),
  };
}

function keysOf(object: KubeObject | undefined): string[] {
  return object ? [keyOf(object)] : [];
}

function ownerKeysOf(object: KubeObject | undefined, ownerType: ResourceType<KubeObject>): string[] {
  const owner = object && controllerOf(object);
  if (object === undefined || owner?.kind !== ownerType.kind) return [];
  return [keyOfRef({ namespace: ownerType.namespaced ? object.metadata.namespace : undefined, name: owner.name })];
}

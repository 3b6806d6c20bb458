import { isBeingDeleted, type KubeObject } from "../../api/object.ts";
import { CustomResourceDefinitions } from "../../api/types/apiextensions-v1.ts";
import { APIServices } from "../../api/types/apiregistration-v1.ts";
import { type Action, consult, recheck } from "../../reconcile/actions.ts";
import type { ComponentContext } from "../../reconcile/component.ts";
import { defineController, type Reconciler, type Triggers } from "../../reconcile/controller.ts";
import { FOREGROUND_FINALIZER, type Item, isHeldBy, ORPHAN_FINALIZER, OwnerGraph, ownersOf } from "./graph.ts";
import { type MonitorListener, Monitors } from "./monitors.ts";
import { OwnerLookup } from "./owners.ts";
import { isSafelyOwned, planCollection, planFinalization } from "./plan.ts";

/** The one key that is not an object's uid. */
const DISCOVERY = "/discovery";
/** Discovery may trail the object that changes it, so it is read once more after this long. */
const DISCOVERY_LAG_MS = 2000;
const DISCOVERY_RETRY_MS = 30_000;

type Observed = Item | typeof DISCOVERY;

function isFinalizing(object: KubeObject | undefined): boolean {
  return isHeldBy(ORPHAN_FINALIZER, object) || isHeldBy(FOREGROUND_FINALIZER, object);
}

function changesDiscovery(object: KubeObject): boolean {
  return CustomResourceDefinitions.is(object) || (APIServices.is(object) && object.spec?.service !== undefined);
}

/** Keeps the graph of owners current, and wakes the few objects that a change can affect. */
class Collector implements Reconciler<Observed>, MonitorListener {
  readonly #on: Triggers;
  readonly #graph = new OwnerGraph();
  readonly #monitors: Monitors;
  readonly #lookup: OwnerLookup;
  /** The uids to plan again after the next look at discovery. */
  readonly #parked = new Set<string>();
  /** While this holds the graph may lack dependants, and an owner must not be let go. */
  #isDiscovering = true;
  #hasApiChanged = false;

  constructor(on: Triggers, context: ComponentContext) {
    this.#on = on;
    this.#monitors = new Monitors(context, this);
    this.#lookup = new OwnerLookup(context.client, this.#monitors);
    on.enqueue(DISCOVERY);
  }

  onChange(type: Item["type"], current: KubeObject | undefined, previous: KubeObject | undefined): void {
    const object = current ?? previous;
    if (object === undefined) return;
    const { uid } = object.metadata;
    if (current) {
      this.#graph.set({ type, object });
      this.#wakeIfDue(object);
    } else {
      this.#lookup.noteDeleted(uid);
      this.onLost(object);
    }
    if (!current || (isHeldBy(FOREGROUND_FINALIZER, current) && !isHeldBy(FOREGROUND_FINALIZER, previous))) {
      for (const dependant of this.#graph.dependantsOf(uid)) this.#wakeIfDue(dependant.object);
    }
    if (current) this.#wakeOwners(previous);
    if (changesDiscovery(object)) {
      this.#hasApiChanged = true;
      this.#on.enqueue(DISCOVERY);
    }
  }

  onLost(object: KubeObject): void {
    this.#graph.delete(object.metadata.uid);
    this.#parked.delete(object.metadata.uid);
    this.#wakeOwners(object);
  }

  observe(key: string): Observed | undefined {
    if (key === DISCOVERY) return DISCOVERY;
    const item = this.#graph.get(key);
    if (item === undefined || !this.#isDiscovering) return item;
    this.#parked.add(key);
    return undefined;
  }

  plan(observed: Observed, nowMs: number): Action[] {
    if (observed === DISCOVERY) return [consult(() => this.#rediscover(nowMs))];
    const { object } = observed;
    if (isBeingDeleted(object)) return planFinalization(observed, this.#graph);
    if (isSafelyOwned(object, this.#graph)) return [];
    return [
      consult(async () => {
        const owners = await this.#lookup.ownersOf(object);
        if (owners.some(({ state }) => state === "unresolved")) this.#parked.add(object.metadata.uid);
        return planCollection(observed, owners, this.#graph, nowMs);
      }),
    ];
  }

  async #rediscover(nowMs: number): Promise<Action[]> {
    const followUps = this.#hasApiChanged ? [recheck(nowMs + DISCOVERY_LAG_MS)] : [];
    // A mere retry pauses nothing, or an aggregated server that hangs would stop all collection.
    this.#isDiscovering ||= this.#hasApiChanged;
    this.#hasApiChanged = false;
    const silent = await this.#monitors.refresh();
    this.#isDiscovering = false;
    for (const uid of this.#parked) this.#on.enqueue(uid);
    this.#parked.clear();
    return silent.length > 0 ? [...followUps, recheck(nowMs + DISCOVERY_RETRY_MS)] : followUps;
  }

  #wakeIfDue(object: KubeObject): void {
    const isDue = isBeingDeleted(object) ? isFinalizing(object) : !isSafelyOwned(object, this.#graph);
    if (isDue) this.#on.enqueue(object.metadata.uid);
  }

  #wakeOwners(dependant: KubeObject | undefined): void {
    for (const { uid } of ownersOf(dependant)) {
      if (isFinalizing(this.#graph.get(uid)?.object)) this.#on.enqueue(uid);
    }
  }
}

export const garbageCollector = defineController<Observed>({
  name: "generic-garbage-collector",
  workers: 64,
  setUp: (on, context) => new Collector(on, context),
});

import type { KubeObject } from "../api/object.ts";
import type { StoreEvent } from "./collection.ts";

/** The objects in which one field has one value, such as the pods of a node. */
export type Partition = {
  /** Partitions by the same field pass the same function, which is then called once for all of them. */
  readonly read: (object: KubeObject) => string;
  readonly value: string;
};

export type Listener = {
  hear(event: StoreEvent): void;
  readonly onGap: (() => void) | undefined;
};

const EVERYTHING: Partition = { read: () => "", value: "" };

/** Those who watch one collection. With a watch for each of 5,000 nodes, a pod's change still costs one call. */
export class Listeners {
  readonly #byField = new Map<Partition["read"], Map<string, Set<Listener>>>();

  /** Returns a function that removes the listener. */
  add(listener: Listener, { read, value }: Partition = EVERYTHING): () => void {
    const byValue = this.#byField.get(read) ?? new Map<string, Set<Listener>>();
    const listeners = byValue.get(value) ?? new Set<Listener>();
    this.#byField.set(read, byValue.set(value, listeners.add(listener)));
    return () => {
      if (!listeners.delete(listener)) return;
      if (listeners.size === 0) byValue.delete(value);
      if (byValue.size === 0) this.#byField.delete(read);
    };
  }

  /** An object that moves between two partitions is news to both. */
  announce(event: StoreEvent, onFailure: (error: unknown) => void): void {
    for (const [read, byValue] of this.#byField) {
      const value = read(event.entry.object);
      const formerValue = event.previous ? read(event.previous.object) : value;
      tell(byValue.get(value), event, onFailure);
      if (formerValue !== value) tell(byValue.get(formerValue), event, onFailure);
    }
  }

  announceGap(): void {
    for (const byValue of this.#byField.values()) {
      for (const listeners of byValue.values()) for (const { onGap } of listeners) onGap?.();
    }
  }
}

function tell(listeners: Set<Listener> | undefined, event: StoreEvent, onFailure: (error: unknown) => void): void {
  if (listeners === undefined) return;
  for (const listener of listeners) {
    try {
      listener.hear(event);
    } catch (error) {
      onFailure(error);
    }
  }
}

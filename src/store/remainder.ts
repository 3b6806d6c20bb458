import type { Snapshot } from "./collection.ts";
import { firstIndexAfter } from "./sorted-keys.ts";
import type { Entry } from "./store.ts";

/** The entries that a list has yet to look at. A page pays only for those that it takes. */
export class Remainder {
  readonly #keys: readonly string[];
  #get: Snapshot["get"];
  #next: number;

  constructor({ keys, get }: Snapshot, after: string) {
    this.#keys = keys;
    this.#get = get;
    this.#next = firstIndexAfter(keys, after);
  }

  get size(): number {
    return this.#keys.length - this.#next;
  }

  take(count: number = this.size): Entry[] {
    const keys = this.#keys.slice(this.#next, this.#next + count);
    this.#next += keys.length;
    return keys.map(this.#get).filter((entry) => entry !== undefined);
  }

  /** Call this before waiting for anything, or the next commit would show in what is left. */
  hold(): void {
    const held = new Map(this.#keys.slice(this.#next).map((key) => [key, this.#get(key)]));
    this.#get = (key) => held.get(key);
  }
}

import { FIRST_REVISION } from "../../src/store/local-store.ts";

function collectionOf({ group, plural }) {
  return group ? `${plural}.${group}` : plural;
}

/** What a cluster has committed. It outlives the server, and the invariants read it and nothing else. */
export class Disk {
  revision = FIRST_REVISION;
  /** Called with `(current, previous, collection)` for each write, in order. */
  observers = [];
  #collections = new Map();
  #lastChanges = new Map();

  copyFrom(other) {
    this.revision = other.revision;
    for (const [name, entries] of other.#collections) this.#collections.set(name, new Map(entries));
  }

  list(type) {
    return Array.from(this.#entriesOf(collectionOf(type)).values(), ({ object }) => object);
  }

  get(type, key) {
    return this.#entriesOf(collectionOf(type)).get(key)?.object;
  }

  /** The revision of the last write to this resource. */
  lastChangeTo(type) {
    return this.#lastChanges.get(collectionOf(type)) ?? 0;
  }

  /** The disk as a LocalStore wants it. Nothing more is written once the signal aborts. */
  mount(signal, onWritten) {
    return {
      revision: this.revision,
      read: () =>
        [...this.#collections].flatMap(([collection, entries]) =>
          Array.from(entries.values(), (entry) => ({ collection, entry })),
        ),
      write: async (writes, revision) => {
        if (signal.aborted) return;
        this.revision = revision;
        for (const write of writes) this.#apply(write);
        onWritten();
      },
      close: async () => {},
    };
  }

  #apply({ collection, entry, isRemoval }) {
    const entries = this.#entriesOf(collection);
    const previous = entries.get(entry.key)?.object;
    if (isRemoval) entries.delete(entry.key);
    else entries.set(entry.key, entry);
    this.#lastChanges.set(collection, entry.revision);
    for (const observe of this.observers) observe(isRemoval ? undefined : entry.object, previous, collection);
  }

  #entriesOf(collection) {
    if (!this.#collections.has(collection)) this.#collections.set(collection, new Map());
    return this.#collections.get(collection);
  }
}

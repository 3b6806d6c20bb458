import type { Pod } from "../../api/types/core-v1.ts";
import { priorityOf } from "../state/node-state.ts";

type Entry = { readonly uid: string; readonly priority: number; readonly created: string; readonly arrival: number };

/** Higher priority first, then older. Creation times are whole seconds, so arrival settles the rest. */
function goesBefore(a: Entry, b: Entry): boolean {
  if (a.priority !== b.priority) return a.priority > b.priority;
  return a.created === b.created ? a.arrival < b.arrival : a.created < b.created;
}

/** The uids of the pods that are due a decision, as a binary heap. A pod is in it at most once. */
export class ReadyQueue {
  readonly #heap: Entry[] = [];
  readonly #uids = new Set<string>();
  #arrivals = 0;

  get size(): number {
    return this.#heap.length;
  }

  add(pod: Pod): void {
    const { uid, creationTimestamp } = pod.metadata;
    if (this.#uids.has(uid)) return;
    this.#uids.add(uid);
    const entry = { uid, priority: priorityOf(pod), created: creationTimestamp ?? "", arrival: this.#arrivals++ };
    let index = this.#heap.length;
    while (index > 0) {
      const parentIndex = Math.floor((index - 1) / 2);
      const parent = this.#heap[parentIndex];
      if (parent === undefined || goesBefore(parent, entry)) break;
      this.#heap[index] = parent;
      index = parentIndex;
    }
    this.#heap[index] = entry;
  }

  take(): string | undefined {
    const [first] = this.#heap;
    const last = this.#heap.pop();
    if (first === undefined || last === undefined) return undefined;
    if (first !== last) this.#sinkFromTop(last);
    this.#uids.delete(first.uid);
    return first.uid;
  }

  #sinkFromTop(entry: Entry): void {
    let index = 0;
    for (;;) {
      const leftIndex = 2 * index + 1;
      const left = this.#heap[leftIndex];
      const right = this.#heap[leftIndex + 1];
      const child = left && right && goesBefore(right, left) ? right : left;
      if (child === undefined || goesBefore(entry, child)) break;
      this.#heap[index] = child;
      index = child === left ? leftIndex : leftIndex + 1;
    }
    this.#heap[index] = entry;
  }
}

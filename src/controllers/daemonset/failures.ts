import type { DaemonSet } from "../../api/types/apps-v1.ts";
import { BoundedMap } from "../../environment/bounded-map.ts";
import { backoffMs } from "../../reconcile/backoff.ts";

const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 15 * 60_000;
const FORGOTTEN_AFTER_MS = 2 * LONGEST_DELAY_MS;
const REMEMBERED = 20_000;

/**
 * Slows the replacement of daemon pods that keep failing on a node. The failed pods are deleted, so the API cannot
 * tell how many there were. A restart, or a change to the set, starts the count again.
 */
export class FailureLog {
  readonly #entries = new BoundedMap<string, { readonly count: number; readonly lastMs: number }>(REMEMBERED);

  noteFailure(set: DaemonSet, nodeName: string, nowMs: number): void {
    const earlier = this.#entries.get(keyFor(set, nodeName));
    const count = earlier && nowMs - earlier.lastMs < FORGOTTEN_AFTER_MS ? earlier.count + 1 : 1;
    this.#entries.set(keyFor(set, nodeName), { count, lastMs: nowMs });
  }

  /** When the failed pod on that node may be cleared away: the first at once, then after 1, 2, 4 seconds and so on. */
  retryAtMs(set: DaemonSet, nodeName: string): number {
    const entry = this.#entries.get(keyFor(set, nodeName));
    if (entry === undefined || entry.count === 1) return 0;
    return entry.lastMs + backoffMs(entry.count - 1, FIRST_DELAY_MS, LONGEST_DELAY_MS);
  }
}

function keyFor({ metadata }: DaemonSet, nodeName: string): string {
  return `${metadata.uid}/${metadata.generation}/${nodeName}`;
}

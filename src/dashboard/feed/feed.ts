/** Joins all the watches that a page needs into one stream, since a browser opens only six connections to a host. */
import type { KubeObject } from "../../api/object.ts";
import type { Client } from "../../client/client.ts";
import { type Clock, sleep } from "../../environment/clock.ts";
import { childLifetime, onAbort } from "../../environment/lifetime.ts";
import { memberClient } from "../../operations/hub.ts";
import type { Batch } from "../protocol.ts";
import { CLUSTER_PROJECTIONS, HUB_PROJECTIONS, MEMBER_PROJECTIONS } from "./projections.ts";
import { type Projection, Source } from "./source.ts";

export type FeedOptions = {
  readonly client: Client;
  readonly clock: Clock;
  readonly isHub: boolean;
  readonly namespace: string | undefined;
  readonly signal: AbortSignal;
};

/** The page is told at most five times a second, however fast things change. */
const BATCH_INTERVAL_MS = 200;
/** Further members are drawn from what the hub knows of them, without their nodes and pods. */
const MAX_WATCHED_MEMBERS = 32;

class Feed {
  readonly #options: FeedOptions;
  readonly #sources = new Set<Source<KubeObject>>();
  readonly #members = new Map<string, AbortController>();
  #hasNews = true;
  #wake: (() => void) | undefined;

  constructor(options: FeedOptions) {
    this.#options = options;
    this.#follow("", options.client, options.isHub ? HUB_PROJECTIONS : CLUSTER_PROJECTIONS, options.signal);
    onAbort(options.signal, () => this.#noteNews());
  }

  /** It runs only as fast as the page reads. */
  async *lines(): AsyncIterable<string> {
    const { clock, signal } = this.#options;
    while (!signal.aborted) {
      this.#hasNews = false;
      const batches = this.#takeBatches();
      if (batches.length > 0) yield `${JSON.stringify(batches)}\n`;
      await sleep(clock, BATCH_INTERVAL_MS, signal);
      if (this.#hasNews) continue;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  /** Sources that a batch starts or stops come later in the set, so this same pass reports them. */
  #takeBatches(): Batch[] {
    const batches: Batch[] = [];
    for (const source of this.#sources) {
      const batch = source.take();
      if (source.hasStopped) this.#sources.delete(source);
      if (batch?.resource === "clusters") this.#trackMembers(batch);
      if (batch) batches.push(batch);
    }
    return batches;
  }

  #trackMembers({ put, drop }: Batch): void {
    for (const id of drop) {
      this.#members.get(id)?.abort();
      this.#members.delete(id);
    }
    for (const { id, name } of put) {
      if (this.#members.has(id) || this.#members.size >= MAX_WATCHED_MEMBERS) continue;
      const lifetime = childLifetime(this.#options.signal);
      this.#members.set(id, lifetime);
      this.#follow(name, memberClient(this.#options.client, name), MEMBER_PROJECTIONS, lifetime.signal);
    }
  }

  #follow(cluster: string, client: Client, projections: readonly Projection<KubeObject>[], signal: AbortSignal): void {
    const options = { ...this.#options, cluster, client, signal, onNews: () => this.#noteNews() };
    for (const projection of projections) this.#sources.add(new Source(projection, options));
  }

  #noteNews(): void {
    this.#hasNews = true;
    this.#wake?.();
  }
}

/** Lines of JSON, each a list of batches, until the signal aborts. */
export function openFeed(options: FeedOptions): AsyncIterable<string> {
  return new Feed(options).lines();
}

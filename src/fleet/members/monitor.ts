import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { CustomResourceDefinitions } from "../../api/types/apiextensions-v1.ts";
import { APIServices } from "../../api/types/apiregistration-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { sleep } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, updateStatus } from "../../reconcile/actions.ts";
import type { ComponentContext } from "../../reconcile/component.ts";
import { Informer } from "../../reconcile/informer.ts";
import { perform } from "../../reconcile/perform.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import { isEdit } from "../templates/content.ts";
import { type Catalogue, clusterStatusOf, type Health, readCatalogue } from "./cluster-status.ts";
import { Inventory } from "./inventory.ts";
import { probe, withTimeout } from "./probe.ts";

export type MonitorOptions = {
  readonly name: string;
  readonly member: Client;
  watchingSinceMs(): number;
  onUnschedulablePod(namespace: string): void;
  onFailingPod(namespace: string): void;
};

const PROBE_INTERVAL_MS = 10_000;
/** However busy a member is, its summaries are written no more often than this. */
const SUMMARY_INTERVAL_MS = 1000;
const READ_TIMEOUT_MS = 10_000;
/** A server's discovery can trail its definitions, so it is read once more this long after a change. */
const DISCOVERY_LAG_MS = 2000;

const PUBLISH = "publish";
const DISCOVER = "discover";
const DISCOVER_AGAIN = "discover again";

/** Probes one member, and keeps its Cluster's status current. */
export class Monitor {
  readonly #options: MonitorOptions;
  readonly #context: ComponentContext;
  readonly #queue: WorkQueue;
  /** Started at the first answer, so that a member that is down is not asked for lists. */
  #inventory: Inventory | undefined;
  #health: Health | undefined;
  #catalogue: Catalogue | undefined;

  constructor(options: MonitorOptions, context: ComponentContext) {
    this.#options = options;
    this.#context = context;
    this.#queue = new WorkQueue({ ...context, workers: 2 });
  }

  unschedulablePods(namespace: string): Pod[] {
    return this.#inventory?.unschedulablePods(namespace) ?? [];
  }

  failingPods(namespace: string): Pod[] {
    return this.#inventory?.failingPods(namespace) ?? [];
  }

  async run(): Promise<void> {
    const { informers, signal } = this.#context;
    // An edit may have come just before a status write, and made it conflict.
    informers.of(Clusters).onChange((current, previous) => {
      if (current?.metadata.name === this.#options.name && isEdit(current, previous)) this.#queue.add(PUBLISH);
    }, signal);
    await Promise.all([this.#probeForEver(), this.#queue.run((key) => this.#work(key))]);
  }

  async #probeForEver(): Promise<void> {
    const { clock, signal } = this.#context;
    let wasUp: boolean | undefined;
    let sinceMs = 0;
    while (!signal.aborted) {
      const startedMs = clock.nowMs();
      const result = await probe(this.#options.member, this.#context);
      if (signal.aborted) return;
      const isUp = result.reason === "ClusterReady";
      if (isUp !== wasUp) sinceMs = startedMs;
      // A member that is back may have been upgraded. One that is new is not Ready until it has been described.
      if (isUp && !wasUp) await this.#describe();
      wasUp = isUp;
      this.#health = { ...result, steadyMs: startedMs - Math.max(sinceMs, this.#options.watchingSinceMs()) };
      this.#queue.add(PUBLISH);
      await sleep(clock, startedMs + PROBE_INTERVAL_MS - clock.nowMs(), signal);
    }
  }

  async #describe(): Promise<void> {
    const inventory = this.#inventory ?? this.#startWatching();
    try {
      await withTimeout(this.#context, READ_TIMEOUT_MS, () => Promise.all([inventory.synced(), this.#discover()]));
    } catch (error) {
      this.#context.log.debug("cannot describe the member yet", { error: messageOf(error) });
      this.#queue.retry(DISCOVER);
    }
  }

  #startWatching(): Inventory {
    const { clock } = this.#context;
    const options = { ...this.#context, client: this.#options.member };
    const rediscover = (): void => {
      if (this.#catalogue !== undefined) this.#queue.add(DISCOVER);
      this.#queue.addAt(DISCOVER_AGAIN, clock.nowMs() + DISCOVERY_LAG_MS);
    };
    new Informer(CustomResourceDefinitions, options).onChange(rediscover);
    new Informer(APIServices, options).onChange((current, previous) => {
      if ((current ?? previous)?.spec?.service) rediscover();
    });
    this.#inventory = new Inventory(options, {
      onChange: () => this.#queue.addAt(PUBLISH, clock.nowMs() + SUMMARY_INTERVAL_MS),
      onUnschedulablePod: this.#options.onUnschedulablePod,
      onFailingPod: this.#options.onFailingPod,
    });
    return this.#inventory;
  }

  async #discover(): Promise<void> {
    this.#catalogue = await withTimeout(this.#context, READ_TIMEOUT_MS, () => readCatalogue(this.#options.member));
    this.#queue.add(PUBLISH);
    if (this.#catalogue.silent.length > 0) this.#queue.addAt(DISCOVER, this.#context.clock.nowMs() + PROBE_INTERVAL_MS);
  }

  async #work(key: string): Promise<void> {
    try {
      if (key === DISCOVER_AGAIN) this.#queue.add(DISCOVER);
      else if (key === DISCOVER) await this.#discover();
      else await perform(this.#planStatus(), this.#context, (atMs) => this.#queue.addAt(key, atMs));
      this.#queue.succeeded(key);
    } catch (error) {
      this.#context.log.debug("will retry", { key, failures: this.#queue.retry(key), error: messageOf(error) });
    }
  }

  #planStatus(): Action[] {
    const { informers, clock } = this.#context;
    const cluster: Cluster | undefined = informers.of(Clusters).get(this.#options.name);
    if (cluster === undefined || this.#health === undefined) return [];
    const facts = { health: this.#health, catalogue: this.#catalogue, ...this.#inventory?.summaries() };
    const status = clusterStatusOf(cluster, facts, clock.nowMs());
    return deepEqual(status, cluster.status) ? [] : [updateStatus(Clusters, { ...cluster, status })];
  }
}

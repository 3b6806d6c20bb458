import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { isBeingDeleted, keyOf, keyOfRef } from "../../api/object.ts";
import { type Pod, type Secret, Secrets } from "../../api/types/core-v1.ts";
import { deepEqual, own } from "../../api/values.ts";
import { Client } from "../../client/client.ts";
import { type Connection, ConnectionError, httpTransport } from "../../client/http-transport.ts";
import type { Transport } from "../../client/transport.ts";
import type { Clock } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { childLifetime, untilAborted } from "../../environment/lifetime.ts";
import type { Logger } from "../../environment/log.ts";
import type { ComponentContext } from "../../reconcile/component.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { executionController } from "../execution/controller.ts";
import { Monitor } from "./monitor.ts";
import { probe } from "./probe.ts";

export type MembersOptions = {
  /** The way into a member that runs in this process. Any other is reached over HTTPS. */
  localTransport?(cluster: Cluster, signal: AbortSignal): Transport | undefined;
  watchingSinceMs(): number;
};

/** How to reach a member, or why it cannot be. */
type Route = Connection | { readonly obstacle: string };
type Member = {
  readonly identity: unknown;
  readonly lifetime: AbortController;
  readonly monitor: Monitor;
  readonly client: Client;
};

export const MEMBER_FIELD_MANAGER = "flotilla-hub";
const REPEAT_WINDOW_MS = 60_000;

function routeTo({ spec }: Cluster, secret: Secret | undefined): Route {
  const { apiEndpoint = "", insecureSkipTLSVerification: insecureSkipVerify } = spec;
  const decoded = (key: string): string | undefined =>
    Buffer.from(own(secret?.data, key) ?? "", "base64").toString() || undefined;
  const token = decoded("token")?.trim();
  if (!/^https?:/.test(apiEndpoint) || !URL.canParse(apiEndpoint)) return { obstacle: "spec.apiEndpoint is not a URL" };
  if (spec.proxyURL) return { obstacle: "Flotilla does not support spec.proxyURL" };
  if (token === undefined) return { obstacle: "spec.secretRef does not name a Secret with a token" };
  return { server: apiEndpoint, token, caCertificate: decoded("caBundle"), insecureSkipVerify };
}

function blockedTransport(obstacle: string): Transport {
  const refuse = (): Promise<never> => Promise.reject(new ConnectionError(obstacle));
  return { call: refuse, watch: refuse, raw: refuse };
}

/** A member that goes away fails every watch and write for the same reason, which is worth one warning. */
function withoutRepeats(log: Logger, clock: Clock): Logger {
  let last: { readonly error: unknown; readonly atMs: number } | undefined;
  const warn: Logger["warn"] = (message, fields) => {
    const atMs = clock.nowMs();
    const isRepeat = last !== undefined && last.error === fields?.error && atMs - last.atMs < REPEAT_WINDOW_MS;
    if (!isRepeat) last = { error: fields?.error, atMs };
    log[isRepeat ? "debug" : "warn"](message, fields);
  };
  return { ...log, warn };
}

/** Runs a monitor and an executor for each Cluster, and starts them afresh when its address or credentials change. */
export class Members {
  readonly #context: ComponentContext;
  readonly #options: MembersOptions;
  readonly #members = new Map<string, Member>();
  readonly #running = new Set<Promise<unknown>>();
  #onUnschedulablePod: (namespace: string) => void = () => {};
  #onFailingPod: (namespace: string) => void = () => {};

  constructor(context: ComponentContext, options: MembersOptions) {
    this.#context = context;
    this.#options = options;
  }

  onUnschedulablePod(listener: (namespace: string) => void): void {
    this.#onUnschedulablePod = listener;
  }

  unschedulablePods(cluster: string, namespace: string): Pod[] {
    return this.#members.get(cluster)?.monitor.unschedulablePods(namespace) ?? [];
  }

  onFailingPod(listener: (namespace: string) => void): void {
    this.#onFailingPod = listener;
  }

  /** Those that crash-loop or cannot pull an image. */
  failingPods(cluster: string, namespace: string): Pod[] {
    return this.#members.get(cluster)?.monitor.failingPods(namespace) ?? [];
  }

  clientOf(cluster: string): Client | undefined {
    return this.#members.get(cluster)?.client;
  }

  /** Probes it now. Its Ready condition changes only after several probes have failed. */
  async answers(cluster: string): Promise<boolean> {
    const member = this.clientOf(cluster);
    return member !== undefined && (await probe(member, this.#context)).reason === "ClusterReady";
  }

  async run(): Promise<void> {
    const { informers, signal } = this.#context;
    const clusters = informers.of(Clusters);
    const secrets = informers.of(Secrets);
    await Promise.all([clusters.synced, secrets.synced]);
    const follow = (name: string): void => {
      const cluster = clusters.get(name);
      const secretRef = cluster?.spec.secretRef;
      this.#follow(name, cluster, secretRef && secrets.get(keyOfRef(secretRef)));
    };
    clusters.onChange((current, previous) => follow((current ?? previous)?.metadata.name ?? ""), signal);
    secrets.onChange((current, previous) => {
      const secret = current ?? previous;
      for (const { metadata } of secret ? clusters.index(bySecret).get(keyOf(secret)) : []) follow(metadata.name);
    }, signal);
    await untilAborted(signal);
    await Promise.all(this.#running);
  }

  #follow(name: string, cluster: Cluster | undefined, secret: Secret | undefined): void {
    const existing = this.#members.get(name);
    // Deleting a Cluster in the foreground deletes its Secret first, while its copies still have to be withdrawn.
    if (existing && cluster && isBeingDeleted(cluster) && secret === undefined) return;
    const route = cluster && routeTo(cluster, secret);
    const identity = [cluster?.metadata.uid, route];
    if (deepEqual(existing?.identity, identity)) return;
    existing?.lifetime.abort();
    this.#members.delete(name);
    if (cluster && route) this.#members.set(name, { identity, ...this.#start(cluster, route) });
  }

  #start(cluster: Cluster, route: Route): Omit<Member, "identity"> {
    const { name } = cluster.metadata;
    const lifetime = childLifetime(this.#context.signal);
    const { signal } = lifetime;
    const log = withoutRepeats(this.#context.log.child({ cluster: name }), this.#context.clock);
    const context = { ...this.#context, signal, log };
    const transport =
      "obstacle" in route
        ? blockedTransport(route.obstacle)
        : (this.#options.localTransport?.(cluster, signal) ??
          httpTransport(route, { name: MEMBER_FIELD_MANAGER, clock: context.clock, signal }));
    const member = new Client(transport);
    const { watchingSinceMs } = this.#options;
    const onUnschedulablePod = (namespace: string): void => this.#onUnschedulablePod(namespace);
    const onFailingPod = (namespace: string): void => this.#onFailingPod(namespace);
    const monitor = new Monitor({ name, member, watchingSinceMs, onUnschedulablePod, onFailingPod }, context);
    const work = Promise.all([monitor.run(), executionController(name, member).run(context)])
      .catch((error: unknown) => context.log.error("stopped", { error: messageOf(error) }))
      .finally(() => this.#running.delete(work));
    this.#running.add(work);
    return { lifetime, monitor, client: member };
  }
}

const bySecret: Indexer<Cluster> = ({ spec }) => (spec.secretRef ? [keyOfRef(spec.secretRef)] : []);

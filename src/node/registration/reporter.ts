import { isConflict, isNotFound } from "../../api/errors.ts";
import { hasLabels } from "../../api/labels.ts";
import { type ContainerImage, type Node, Nodes } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import type { Environment } from "../../environment/environment.ts";
import { messageOf } from "../../environment/errors.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import type { EventRecorder } from "../../reconcile/events.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import { findCondition } from "../../rules/conditions.ts";
import type { ReportedCondition } from "../node-view.ts";
import { NodeLease, RENEW_INTERVAL_MS } from "./lease.ts";
import {
  marksOf,
  NO_PRESSURE,
  type NodeHealth,
  type NodeIdentity,
  newNode,
  nodeStatusOf,
  readyCondition,
  withHeartbeat,
} from "./node-object.ts";

export type ReporterContext = Environment & {
  readonly client: Client;
  readonly events: Pick<EventRecorder, "record">;
  readonly signal: AbortSignal;
  /** Called with each newer version of the Node. */
  onNode(node: Node): void;
  /** Resolves when the node's health is known well enough to report. */
  healthSettled(): Promise<void>;
  /** Whether the node is acting out being cut off. */
  isSilent(): boolean;
};

const STATUS_INTERVAL_MS = 300_000;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 7000;
const FAILURES_WORTH_A_WARNING = 3;

/** Registers the Node, renews its lease, and writes its status when that changes or is five minutes old. */
export class NodeReporter {
  readonly #identity: NodeIdentity;
  readonly #context: ReporterContext;
  readonly #queue: WorkQueue;
  readonly #lease: NodeLease;
  #health: NodeHealth;
  #node: Node;
  #isRegistered = false;
  #isDeleted = false;
  #reportedAtMs = Number.NEGATIVE_INFINITY;
  #hasRenewed = false;

  constructor(identity: NodeIdentity, problem: string | undefined, context: ReporterContext) {
    this.#identity = identity;
    this.#context = context;
    this.#queue = new WorkQueue({ clock: context.clock, signal: context.signal, workers: 2 });
    this.#lease = new NodeLease(context.client);
    this.#health = { conditions: [...NO_PRESSURE, readyCondition(problem)] };
    this.#node = newNode(identity, this.#health, context.clock.nowMs());
  }

  /** The latest that is known. Until the API has answered, it is the Node that will be registered. */
  get node(): Node {
    return this.#node;
  }

  setCondition(condition: ReportedCondition): void {
    const { conditions } = this.#health;
    if (deepEqual(findCondition(conditions, condition.type), condition)) return;
    const replaced = conditions.map((each) => (each.type === condition.type ? condition : each));
    this.#health = { ...this.#health, conditions: replaced };
    this.#queue.add("status");
  }

  setImages(images: readonly ContainerImage[]): void {
    this.#health = { ...this.#health, images };
    this.#queue.add("status");
  }

  /** A node that has been deleted stays away until its agent restarts, as an administrator would expect. */
  observe(node: Node | undefined): void {
    this.#isDeleted = node === undefined && this.#isRegistered;
    if (node === undefined) return;
    this.#take(node);
    this.#queue.add("status");
  }

  run(): Promise<void> {
    const { clock, log, signal } = this.#context;
    const failures = new Map<string, number>();
    this.#queue.add("status");
    return this.#queue.run(async (job) => {
      try {
        const dueInMs = await this.#attend(job);
        this.#queue.addAt(job, clock.nowMs() + dueInMs);
        failures.delete(job);
      } catch (error) {
        const count = (failures.get(job) ?? 0) + 1;
        const isRace = signal.aborted || isConflict(error) || isNotFound(error);
        const level = count === FAILURES_WORTH_A_WARNING && !isRace ? "warn" : "debug";
        log[level](`cannot write the node's ${job}`, { error: messageOf(error) });
        failures.set(job, count);
        this.#queue.addAt(job, clock.nowMs() + backoffMs(count, FIRST_RETRY_MS, LONGEST_RETRY_MS));
      }
    });
  }

  /** Does the job, and returns how soon it is due again. */
  async #attend(job: string): Promise<number> {
    if (this.#isDeleted || this.#context.isSilent()) return RENEW_INTERVAL_MS;
    return job === "lease" ? this.#renewLease() : this.#report();
  }

  /** The first wait is random, so that nodes that start together spread out. */
  async #renewLease(): Promise<number> {
    await this.#lease.renew(this.#node, this.#context.clock.nowMs());
    const share = this.#hasRenewed ? 1 : 1 - this.#context.random.fraction();
    this.#hasRenewed = true;
    return Math.ceil(RENEW_INTERVAL_MS * share);
  }

  async #report(): Promise<number> {
    const { client, clock } = this.#context;
    if (!this.#isRegistered) await this.#register();
    // A restart that said NotReady for a moment would take every adopted pod out of its Services.
    await this.#context.healthSettled();
    const node = this.#node;
    const health = this.#health;
    const nowMs = clock.nowMs();
    const status = nodeStatusOf(node.status, this.#identity, health, nowMs);
    if (!deepEqual(status, node.status) || nowMs >= this.#reportedAtMs + STATUS_INTERVAL_MS) {
      const changed = { ...node, status: withHeartbeat(status, health, nowMs) };
      this.#take(await client.update(Nodes, changed, { subresource: "status" }));
      this.#reportedAtMs = nowMs;
      this.#announceReadiness(node);
    }
    return this.#reportedAtMs + STATUS_INTERVAL_MS - nowMs;
  }

  async #register(): Promise<void> {
    const { client, clock, events } = this.#context;
    const ref = { name: this.#identity.name };
    const marks = marksOf(this.#identity);
    let node = await client.find(Nodes, ref);
    if (node === undefined) {
      node = await client.create(Nodes, newNode(this.#identity, this.#health, clock.nowMs()));
      this.#reportedAtMs = clock.nowMs();
    } else if (
      !hasLabels(marks.labels, node.metadata.labels) ||
      !hasLabels(marks.annotations, node.metadata.annotations)
    ) {
      node = await client.patch(Nodes, ref, { type: "merge", body: { metadata: marks } });
    }
    this.#isRegistered = true;
    this.#take(node);
    this.#queue.add("lease");
    events.record(node, { type: "Normal", reason: "Starting", message: "Starting kubelet." });
  }

  /** The watch and the answers to our own writes may overtake each other. */
  #take(node: Node): void {
    if (Number(node.metadata.resourceVersion) <= Number(this.#node.metadata.resourceVersion)) return;
    this.#node = node;
    this.#context.onNode(node);
  }

  #announceReadiness(before: Node): void {
    const [was, is] = [before, this.#node].map(({ status }) => findCondition(status?.conditions, "Ready")?.status);
    if (was === is) return;
    const reason = is === "True" ? "NodeReady" : "NodeNotReady";
    const message = `Node ${this.#identity.name} status is now: ${reason}`;
    this.#context.events.record(this.#node, { type: "Normal", reason, message });
  }
}

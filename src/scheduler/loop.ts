import { isConflict, isNotFound } from "../api/errors.ts";
import { isBeingDeleted, keyOf } from "../api/object.ts";
import type { Pod } from "../api/types/core-v1.ts";
import { deepEqual } from "../api/values.ts";
import { type Cancel, yieldTurn } from "../environment/clock.ts";
import { messageOf } from "../environment/errors.ts";
import { backoffMs } from "../reconcile/backoff.ts";
import type { ComponentContext } from "../reconcile/component.ts";
import { WorkQueue } from "../reconcile/work-queue.ts";
import { decide, type Placement, type Refusal } from "./decide.ts";
import { ReadyQueue } from "./queue/ready-queue.ts";
import { WaitingRoom } from "./queue/waiting-room.ts";
import type { ClusterState } from "./state/cluster-state.ts";
import { priorityOf } from "./state/node-state.ts";
import { awaitStorage, bindPod, evictVictim, type Report, reportPending, requestStorage } from "./writes.ts";

/** A pod that the cache shows as needing a node. */
type Pending = {
  pod: Pod;
  failures: number;
  /** Set from the moment that room is reserved until the cache shows the pod bound, or binding fails. */
  placement?: Placement;
  /** Set while it rests after a failed write. */
  setback?: { readonly message: string; readonly cancel: Cancel };
};

/** A turn ends at whichever of these comes first, which takes about 10 ms. */
const DECISIONS_PER_TURN = 128;
const NODES_PER_TURN = 25_000;
/** With this many bindings unanswered, decisions pause. */
const MAX_BINDINGS = 256;
const REPORT_WORKERS = 16;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 10_000;

/** Takes pending pods through decision, reservation and binding. Decisions run one at a time, and writes side by side. */
export class SchedulingLoop {
  readonly waiting: WaitingRoom;
  readonly #context: ComponentContext;
  readonly #state: ClusterState;
  readonly #pending = new Map<string, Pending>();
  readonly #ready = new ReadyQueue();
  readonly #reports: WorkQueue;
  readonly #writes = new Set<Promise<void>>();
  #bindings = 0;
  #searchStart = 0;
  #isTurnBooked = false;

  constructor(state: ClusterState, context: ComponentContext) {
    const { clock, signal } = context;
    this.#context = context;
    this.#state = state;
    this.#reports = new WorkQueue({ clock, signal, workers: REPORT_WORKERS });
    const retry = (uid: string): void => this.#enqueue(uid);
    this.waiting = new WaitingRoom({ clock, state, retry, retell: (uid) => this.#reports.add(uid) });
  }

  /** Resolves once the signal has aborted and the writes in hand are over. */
  async run(): Promise<void> {
    await this.#reports.run((uid) => this.#report(uid));
    await Promise.all(this.#writes);
    this.waiting.close();
    for (const { setback } of this.#pending.values()) setback?.cancel();
  }

  /** The pod needs a node. It may be a newer version of one that is already known. */
  offer(pod: Pod): void {
    const { uid } = pod.metadata;
    const known = this.#pending.get(uid);
    if (known === undefined) {
      this.#pending.set(uid, { pod, failures: 0 });
      // A nomination outlives the scheduler that made it.
      if (pod.status?.nominatedNodeName) this.#state.nominees.set(pod, pod.status.nominatedNodeName);
      this.#enqueue(uid);
      return;
    }
    const isEdited = !deepEqual(known.pod.spec, pod.spec) || !deepEqual(known.pod.metadata.labels, pod.metadata.labels);
    known.pod = pod;
    if (!isEdited) return;
    this.waiting.dismiss(uid);
    this.#enqueue(uid);
  }

  /** The pod no longer needs a node. What room it holds is for the caller to settle. */
  withdraw(uid: string): void {
    const pending = this.#pending.get(uid);
    if (pending === undefined) return;
    this.#pending.delete(uid);
    this.#reports.forget(uid);
    pending.setback?.cancel();
    this.waiting.dismiss(uid);
    this.#dropNomination(uid);
    this.#releaseClaims(pending);
  }

  /** Frees the room that a pod holds, if it holds any. */
  vacate(uid: string): void {
    const resident = this.#state.removePod(uid);
    if (resident) this.waiting.podLeft(resident.pod, resident.nodeName);
  }

  #enqueue(uid: string): void {
    const pending = this.#pending.get(uid);
    if (pending) this.#ready.add(pending.pod);
    this.#bookTurn();
  }

  #bookTurn(): void {
    if (this.#isTurnBooked || this.#ready.size === 0 || this.#bindings >= MAX_BINDINGS) return;
    this.#isTurnBooked = true;
    void yieldTurn(this.#context.clock).then(() => {
      if (this.#context.signal.aborted) return;
      this.#takeTurn();
      this.#isTurnBooked = false;
      this.#bookTurn();
    });
  }

  #takeTurn(): void {
    this.#state.census.trim();
    const searchLimit = this.#searchStart + NODES_PER_TURN;
    for (let decisions = 0; decisions < DECISIONS_PER_TURN; decisions++) {
      if (this.#searchStart >= searchLimit || this.#bindings >= MAX_BINDINGS) return;
      const uid = this.#ready.take();
      if (uid === undefined) return;
      const pending = this.#pending.get(uid);
      if (pending === undefined || pending.placement || pending.setback) continue;
      try {
        this.#schedule(pending);
      } catch (error) {
        this.#context.log.error("cannot decide", { pod: keyOf(pending.pod), error: messageOf(error) });
        this.#setBack(pending, messageOf(error));
      }
    }
  }

  #schedule(pending: Pending): void {
    const { pod } = pending;
    const { uid } = pod.metadata;
    if (this.#state.nominees.get(uid) === undefined && this.waiting.admitByPrecedent(pod)) {
      this.#reports.add(uid);
      return;
    }
    const decision = decide(pod, this.#state, { start: this.#searchStart, random: this.#context.random });
    this.#searchStart += decision.nodesExamined;
    if (decision.type === "place") this.#place(pending, decision);
    else this.#refuse(pending, decision);
  }

  #place(pending: Pending, placement: Placement): void {
    const { pod } = pending;
    pending.placement = placement;
    this.#state.placePod(pod, placement.nodeName);
    for (const plan of placement.claims) this.#state.claimReservations.reserve(plan);
    this.waiting.dismiss(pod.metadata.uid);
    this.#dropNomination(pod.metadata.uid);
    this.waiting.podArrived(pod);
    this.#inBackground(pending, "Binding rejected", this.#bind(pending, placement));
  }

  async #bind(pending: Pending, { nodeName, claims }: Placement): Promise<void> {
    const context = this.#context;
    const node = this.#state.node(nodeName)?.node;
    if (node && claims.length > 0) {
      const revisions = await this.#counted(Promise.all(claims.map((plan) => requestStorage(plan, context))));
      await Promise.all(claims.map((plan) => awaitStorage(plan, node, Math.max(...revisions), context)));
      if (this.#state.node(nodeName) === undefined) throw new Error(`node ${nodeName} has gone`);
    }
    if (pending.placement) await this.#counted(bindPod(pending.pod, nodeName, context));
  }

  async #counted<T>(write: Promise<T>): Promise<T> {
    this.#bindings++;
    try {
      return await write;
    } finally {
      this.#bindings--;
      this.#bookTurn();
    }
  }

  #refuse(pending: Pending, refusal: Refusal): void {
    const { pod } = pending;
    const { uid } = pod.metadata;
    const { nomination } = refusal;
    if (nomination?.nodeName !== this.#state.nominees.get(uid)?.nodeName) this.#dropNomination(uid);
    this.waiting.admit(pod, refusal);
    this.#reports.add(uid);
    if (nomination === undefined) return;
    this.#state.nominees.set(pod, nomination.nodeName);
    if (nomination.victims.length === 0) return;
    // Those of lower priority who waited for this node may no longer fit on it.
    for (const other of this.#state.nominees.podsOn(nomination.nodeName)) {
      if (priorityOf(other) >= priorityOf(pod)) continue;
      this.#dropNomination(other.metadata.uid);
      this.#enqueue(other.metadata.uid);
    }
    const evictions = nomination.victims.map((victim) => this.#evict(victim, pod, nomination.nodeName));
    for (const eviction of evictions) this.#inBackground(pending, "Preemption failed", eviction);
  }

  async #evict(victim: Pod, preemptor: Pod, nodeName: string): Promise<void> {
    const { victims } = this.#state;
    const { uid } = victim.metadata;
    if (victims.has(uid)) return;
    victims.add(uid);
    if (isBeingDeleted(victim)) return;
    await evictVictim(victim, preemptor, nodeName, this.#context).catch((error: unknown) => {
      victims.delete(uid);
      throw error;
    });
  }

  #inBackground(pending: Pending, what: string, work: Promise<void>): void {
    const { log, signal } = this.#context;
    const placement = pending.placement;
    const write = work
      .catch((error: unknown) => {
        const isStillWanted =
          this.#pending.get(pending.pod.metadata.uid) === pending && pending.placement === placement;
        if (signal.aborted || !isStillWanted) return;
        const isWorthAWarning = pending.failures === 1 && !isNotFound(error) && !isConflict(error);
        log[isWorthAWarning ? "warn" : "debug"]("will retry", { pod: keyOf(pending.pod), error: messageOf(error) });
        this.#setBack(pending, `${what}: ${messageOf(error)}`);
      })
      .finally(() => this.#writes.delete(write));
    this.#writes.add(write);
  }

  /** Gives back all that the pod holds, and tries it afresh after a rest. */
  #setBack(pending: Pending, message: string): void {
    const { uid } = pending.pod.metadata;
    this.waiting.dismiss(uid);
    this.#dropNomination(uid);
    this.#releaseClaims(pending);
    this.vacate(uid);
    pending.setback?.cancel();
    const cancel = this.#context.clock.after(backoffMs(++pending.failures, FIRST_RETRY_MS, LONGEST_RETRY_MS), () => {
      pending.setback = undefined;
      this.#enqueue(uid);
    });
    pending.setback = { message, cancel };
    this.#reports.add(uid);
  }

  #dropNomination(uid: string): void {
    const nominee = this.#state.nominees.delete(uid);
    if (nominee) this.waiting.podLeft(nominee.pod, nominee.nodeName);
  }

  #releaseClaims(pending: Pending): void {
    for (const plan of pending.placement?.claims ?? []) {
      this.#state.claimReservations.release(plan);
      this.waiting.storageChanged(plan.volume ? undefined : keyOf(plan.claim));
    }
    pending.placement = undefined;
  }

  async #report(uid: string): Promise<void> {
    const pending = this.#pending.get(uid);
    const report = pending && this.#reportFor(pending);
    if (pending === undefined || report === undefined) return;
    try {
      await reportPending(pending.pod, report, this.#context);
      this.#reports.succeeded(uid);
    } catch (error) {
      if (this.#pending.has(uid)) this.#reports.retry(uid);
      this.#context.log.debug("cannot report", { pod: keyOf(pending.pod), error: messageOf(error) });
    }
  }

  #reportFor({ pod, setback }: Pending): Report | undefined {
    if (setback) return { reason: "SchedulerError", message: setback.message };
    const { uid } = pod.metadata;
    const refusal = this.waiting.refusalOf(uid);
    const nominatedNodeName = this.#state.nominees.get(uid)?.nodeName;
    return refusal && { reason: "Unschedulable", message: refusal.message, nominatedNodeName };
  }
}

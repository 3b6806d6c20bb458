import { keyOf } from "../../api/object.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import { type Admitter, admit, resizeObstacle } from "../admission/admit.ts";
import type { PodContext } from "./context.ts";
import type { Leftovers } from "./leftovers.ts";
import { hasEnded } from "./progress.ts";
import { note } from "./run.ts";
import { recall, updateSlots } from "./slots.ts";
import { type Failure, uidOf } from "./state.ts";
import { isOlder, StatusWriter } from "./status-writer.ts";
import { PodWorker, type Supervisor } from "./worker.ts";

const PREEMPTION: Failure = {
  reason: "Preempting",
  message: "Preempted in order to admit critical pod",
  disruption: "Pod was preempted by Kubelet to accommodate a critical pod.",
};

/** The pods of one node: it admits them, gives each a worker, and passes news on to it. */
export class PodSet implements Supervisor {
  readonly admitters: Admitter[] = [];
  readonly #context: PodContext;
  readonly #leftovers: Leftovers;
  readonly #workers = new Map<string, PodWorker>();
  readonly #returning = new Map<string, Pod>();
  readonly #statusWriter: StatusWriter;
  readonly #inHand = new Set<Promise<unknown>>();
  readonly #waitingForRelease = new Map<PodWorker, (() => void)[]>();

  constructor(context: PodContext, leftovers: Leftovers) {
    this.#context = context;
    this.#leftovers = leftovers;
    this.#statusWriter = new StatusWriter(context, (uid) => this.get(uid));
    this.track(this.#statusWriter.run());
  }

  get(uid: string): PodWorker | undefined {
    return this.#workers.get(uid);
  }

  list(): PodWorker[] {
    return [...this.#workers.values()];
  }

  put(pod: Pod): void {
    if (this.#context.signal.aborted) return;
    const worker = this.get(pod.metadata.uid);
    if (worker) this.#update(worker, pod);
    else this.#add(pod, pod);
  }

  /** A static pod never changes. One whose file comes back while it is still stopping starts afresh afterwards. */
  putStatic(pod: Pod): void {
    const uid = pod.metadata.uid;
    if (this.get(uid)?.state.isGone) this.#returning.set(uid, pod);
    else if (!this.get(uid) && !this.#context.signal.aborted) this.#add(pod, undefined);
  }

  /** Stops and removes a pod that is no longer wanted. */
  drop(uid: string): void {
    this.#returning.delete(uid);
    const worker = this.get(uid);
    if (worker === undefined) return;
    worker.state.isGone = true;
    worker.wake();
  }

  #add(pod: Pod, published: Pod | undefined): void {
    const uid = pod.metadata.uid;
    const worker = new PodWorker(pod, this.#context, this);
    const adopted = this.#leftovers.claim(uid);
    worker.published = published;
    this.#context.runtime.script?.podChanged(pod);
    for (const report of adopted) worker.observe(report);
    // A pod that was admitted before the agent restarted keeps its place.
    if (adopted.length > 0 || pod.status?.startTime !== undefined) {
      recall(worker.state, this.#context);
      this.#takeSpec(worker);
      if (worker.state.sandbox?.isReady) worker.volumes?.refresh();
    } else if (!isPodFinished(pod) && pod.metadata.deletionTimestamp === undefined) {
      this.#admit(worker);
    }
    this.#workers.set(uid, worker);
    worker.wake();
  }

  #admit(worker: PodWorker): void {
    const { pod } = worker.state;
    const decision = admit({ pod, node: this.#context.node(), others: this.#placeHolders(worker) }, this.admitters);
    if ("rejection" in decision) {
      const { reason, message } = decision.rejection;
      note(worker, "Warning", reason, message);
      worker.fail({ reason, message: `Pod was rejected: ${message}`, isRejection: true });
      return;
    }
    const victims = decision.victims.flatMap((victim) => this.get(victim.metadata.uid) ?? []);
    for (const victim of victims) {
      note(victim, "Warning", PREEMPTION.reason, PREEMPTION.message);
      victim.fail(PREEMPTION);
    }
    // A namesake that is still stopping may hold the same ports and files.
    const namesakes = this.list().filter(({ state }) => state.isGone && keyOf(state.pod) === keyOf(pod));
    this.#hold(worker, [...victims, ...namesakes]);
  }

  #hold(worker: PodWorker, inTheWay: readonly PodWorker[]): void {
    if (inTheWay.length === 0) return;
    worker.state.isHeld = true;
    void Promise.all(inTheWay.map((other) => this.untilReleased(other))).then(() => {
      worker.state.isHeld = false;
      worker.wake();
    });
  }

  /** The other pods whose share of the node is spoken for. */
  #placeHolders(except: PodWorker): Pod[] {
    const pods: Pod[] = [];
    for (const worker of this.#workers.values()) {
      const { state } = worker;
      const hasLeft = state.isGone || state.failure || (state.stopByMs !== undefined && hasEnded(state));
      if (worker !== except && !hasLeft && !isPodFinished(state.pod)) pods.push(state.pod);
    }
    return pods;
  }

  #update(worker: PodWorker, pod: Pod): void {
    const { state, published } = worker;
    const { script } = this.#context.runtime;
    const before = state.pod;
    state.pod = pod;
    if (published === undefined || !isOlder(pod, published)) worker.published = pod;
    script?.podChanged(pod);
    const isSpecNew = !deepEqual(pod.spec, before.spec);
    const { labels, annotations } = before.metadata;
    const isMetadataNew = !deepEqual([labels, annotations], [pod.metadata.labels, pod.metadata.annotations]);
    if (isSpecNew) this.#takeSpec(worker);
    // A script can mend an image at any moment.
    if (script && isMetadataNew) for (const slot of state.slots) slot.pullBackOff &&= undefined;
    if (isSpecNew || isMetadataNew) worker.inputsChanged();
    worker.wake();
  }

  #takeSpec(worker: PodWorker): void {
    const { state } = worker;
    const { containers, initContainers = [] } = state.pod.spec;
    const isResized = [...initContainers, ...containers].some(({ name, resources }) =>
      state.slots.some(({ spec }) => spec.name === name && !deepEqual(spec.resources?.requests, resources?.requests)),
    );
    const obstacle = isResized
      ? resizeObstacle({ pod: state.pod, node: this.#context.node(), others: this.#placeHolders(worker) })
      : undefined;
    if (obstacle && obstacle.reason !== state.resizePending?.reason) {
      note(worker, "Warning", `Resize${obstacle.reason}`, obstacle.message);
    }
    state.resizePending = obstacle;
    updateSlots(state);
    if (isResized && obstacle === undefined) queueMicrotask(() => this.retryResizes());
  }

  /** Room may have come free. */
  retryResizes(): void {
    for (const worker of this.#workers.values()) {
      if (worker.state.resizePending === undefined) continue;
      this.#takeSpec(worker);
      worker.wake();
    }
  }

  /** Resolves once the pod's containers and sandbox have stopped, or the agent has. */
  untilReleased(worker: PodWorker): Promise<void> {
    if (worker.state.isReleased || this.#context.signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      this.#waitingForRelease.set(worker, [...(this.#waitingForRelease.get(worker) ?? []), resolve]);
    });
  }

  /** Resolves once the API has been told how every pod is really doing, whatever an earlier agent left it saying. */
  untilReported(): Promise<void> {
    return this.#statusWriter.flush([...this.#workers.keys()]);
  }

  synced(worker: PodWorker): void {
    this.#statusWriter.add(uidOf(worker.state));
    if (!worker.state.isReleased) return;
    for (const resolve of this.#waitingForRelease.get(worker) ?? []) resolve();
    this.#waitingForRelease.delete(worker);
    this.retryResizes();
  }

  removed(worker: PodWorker): void {
    const uid = uidOf(worker.state);
    const returning = this.#returning.get(uid);
    worker.close();
    this.#workers.delete(uid);
    this.#returning.delete(uid);
    if (returning) this.putStatic(returning);
  }

  track(work: Promise<unknown>): void {
    this.#inHand.add(work);
    void work.finally(() => this.#inHand.delete(work));
  }

  /** Call it after the context's signal has aborted. It resolves when the steps in hand are over. */
  async close(): Promise<void> {
    for (const worker of this.#workers.values()) worker.close();
    for (const resolve of [...this.#waitingForRelease.values()].flat()) resolve();
    await Promise.all(this.#inHand);
  }
}

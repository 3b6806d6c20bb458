import { isConflict, isNotFound } from "../../api/errors.ts";
import { keyOf } from "../../api/object.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { messageOf } from "../../environment/errors.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import type { PodContext } from "./context.ts";
import { containerStatusesOf } from "./recorded-runs.ts";
import { isRunning } from "./state.ts";
import type { PodWorker } from "./worker.ts";

const WRITES_AT_ONCE = 16;
const FAILURES_WORTH_A_WARNING = 10;

export function isOlder(pod: Pod, than: Pod): boolean {
  return Number(pod.metadata.resourceVersion) < Number(than.metadata.resourceVersion);
}

/**
 * Tells the API how pods are doing, and completes their deletion. A status is worked out only when its turn comes,
 * so a pod that passes through several states in a moment costs one write.
 */
export class StatusWriter {
  readonly #context: PodContext;
  readonly #queue: WorkQueue;
  readonly #workerOf: (uid: string) => PodWorker | undefined;
  readonly #awaited = new Map<string, () => void>();

  constructor(context: PodContext, workerOf: (uid: string) => PodWorker | undefined) {
    this.#context = context;
    this.#workerOf = workerOf;
    this.#queue = new WorkQueue({ clock: context.clock, signal: context.signal, workers: WRITES_AT_ONCE });
  }

  add(uid: string): void {
    this.#queue.add(uid);
  }

  /** Resolves once each of these pods has had its turn, or the agent has stopped. */
  async flush(uids: readonly string[]): Promise<void> {
    if (this.#context.signal.aborted) return;
    const turns = uids.map((uid) => new Promise<void>((resolve) => this.#awaited.set(uid, resolve)));
    for (const uid of uids) this.add(uid);
    await Promise.all(turns);
  }

  async run(): Promise<void> {
    await this.#queue.run(async (uid) => {
      if (!(await this.#attempt(uid))) return;
      this.#awaited.get(uid)?.();
      this.#awaited.delete(uid);
    });
    for (const resolve of this.#awaited.values()) resolve();
  }

  /** Returns false if another writer came first, in which case the next attempt follows at once. */
  async #attempt(uid: string): Promise<boolean> {
    const worker = this.#workerOf(uid);
    try {
      if (worker?.published && !worker.state.isGone) await this.#write(worker, worker.published);
    } catch (error) {
      if (!isNotFound(error) && !this.#context.signal.aborted) {
        const isLasting = this.#queue.retry(uid) === FAILURES_WORTH_A_WARNING;
        const level = isLasting && !isConflict(error) ? "warn" : "debug";
        const pod = worker && keyOf(worker.subject);
        this.#context.log[level]("cannot write a pod's status", { pod, error: messageOf(error) });
        return !isConflict(error);
      }
    }
    this.#queue.forget(uid);
    return true;
  }

  async #write(worker: PodWorker, published: Pod): Promise<void> {
    const { client } = this.#context;
    const { isReleased } = worker.state;
    const status = isSettled(worker, published) ? published.status : worker.status();
    if (!deepEqual(status, published.status)) {
      const written = await client.update(Pods, { ...published, status }, { subresource: "status" });
      const latest = worker.published;
      if (latest?.metadata.uid === written.metadata.uid && isOlder(latest ?? written, written)) {
        worker.published = written;
      }
    }
    const { deletionTimestamp, deletionGracePeriodSeconds, uid } = published.metadata;
    // With no grace period left, only finalizers keep the pod.
    if (isReleased && deletionTimestamp && deletionGracePeriodSeconds !== 0) {
      await client.delete(Pods, published.metadata, { gracePeriodSeconds: 0, preconditions: { uid } });
    }
  }
}

/** The account of a finished pod stands, even where a restarted agent knows less than the one that wrote it. */
function isSettled({ state }: PodWorker, published: Pod): boolean {
  if (!isPodFinished(published) || state.slots.some(isRunning)) return false;
  return !containerStatusesOf(published).some((status) => status.state?.running);
}

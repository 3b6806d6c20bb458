import { isAlreadyExists, isConflict, isNotFound } from "../../api/errors.ts";
import { controllerReference, keyOf } from "../../api/object.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import type { PodContext } from "../pods/context.ts";
import type { PodSet } from "../pods/pod-set.ts";
import { isOlder } from "../pods/status-writer.ts";

/** Holds the uid of the static pod that a mirror shows. */
const MIRROR_ANNOTATION = "kubernetes.io/config.mirror";
const FAILURES_WORTH_A_WARNING = 5;

export function isMirror(pod: Pod): boolean {
  return pod.metadata.annotations?.[MIRROR_ANNOTATION] !== undefined;
}

/** Runs the static pods, and keeps a mirror of each in the API. Deleting a mirror only makes a new one appear. */
export class Mirrors {
  readonly #context: PodContext;
  readonly #pods: PodSet;
  /** Both by `namespace/name`. */
  #staticPods = new Map<string, Pod>();
  readonly #mirrors = new Map<string, Pod>();
  #queue: WorkQueue | undefined;
  #hasBegun = false;

  constructor(context: PodContext, pods: PodSet) {
    this.#context = context;
    this.#pods = pods;
  }

  /** A changed file is a new pod, with a new uid. */
  setStaticPods(pods: readonly Pod[]): void {
    const before = this.#staticPods;
    this.#staticPods = new Map(pods.map((pod) => [keyOf(pod), pod]));
    for (const [key, { metadata }] of before) {
      if (this.#staticPods.get(key)?.metadata.uid !== metadata.uid) this.#pods.drop(metadata.uid);
    }
    for (const pod of pods) this.#pods.putStatic(pod);
    this.#enqueue([...before.keys(), ...this.#staticPods.keys()]);
  }

  observe(key: string, mirror: Pod | undefined): void {
    if (mirror) this.#mirrors.set(key, mirror);
    else this.#mirrors.delete(key);
    this.#enqueue([key]);
  }

  /** Call it once the mirrors that exist have been observed. */
  begin(): void {
    this.#hasBegun = true;
    this.#enqueue([...this.#staticPods.keys(), ...this.#mirrors.keys()]);
  }

  #enqueue(keys: readonly string[]): void {
    for (const key of this.#hasBegun ? keys : []) {
      this.#queue ??= this.#startQueue();
      this.#queue.add(key);
    }
  }

  #startQueue(): WorkQueue {
    const { clock, log, signal } = this.#context;
    const queue = new WorkQueue({ clock, signal, workers: 1 });
    const running = queue.run(async (key) => {
      try {
        await this.#reconcile(key);
        queue.forget(key);
      } catch (error) {
        const isRace = isAlreadyExists(error) || isConflict(error) || signal.aborted;
        const level = queue.retry(key) === FAILURES_WORTH_A_WARNING && !isRace ? "warn" : "debug";
        log[level]("cannot write a mirror pod", { pod: key, error: messageOf(error) });
      }
    });
    this.#pods.track(running);
    return queue;
  }

  async #reconcile(key: string): Promise<void> {
    const pod = this.#staticPods.get(key);
    const mirror = this.#mirrors.get(key);
    const uid = pod?.metadata.uid;
    const isCurrent = mirror?.metadata.annotations?.[MIRROR_ANNOTATION] === uid && !mirror?.metadata.deletionTimestamp;
    const worker = this.#pods.get(uid ?? "");
    if (worker) {
      const isBehind = mirror && worker.published && isOlder(mirror, worker.published);
      if (!isBehind) worker.published = isCurrent ? mirror : undefined;
      worker.wake();
    }
    if (mirror && !isCurrent) await this.#delete(mirror);
    else if (pod && mirror === undefined) await this.#create(pod);
  }

  async #create({ metadata, spec }: Pod): Promise<void> {
    const { name, namespace, labels, uid } = metadata;
    const annotations = { ...metadata.annotations, [MIRROR_ANNOTATION]: uid };
    const owner = { ...controllerReference(this.#context.node()), blockOwnerDeletion: undefined };
    const mirror = { metadata: { name, namespace, labels, annotations, ownerReferences: [owner] }, spec };
    await this.#context.client.create(Pods, mirror);
  }

  async #delete({ metadata }: Pod): Promise<void> {
    try {
      await this.#context.client.delete(Pods, metadata, {
        gracePeriodSeconds: 0,
        preconditions: { uid: metadata.uid },
      });
    } catch (error) {
      if (!isNotFound(error)) throw error;
    }
  }
}

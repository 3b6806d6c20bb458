import { ApiError, isConflict, isNamespaceTerminating, isNotFound } from "../../api/errors.ts";
import { isBeingDeleted, keyOf } from "../../api/object.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { Evictions } from "../../api/types/policy-v1.ts";
import { UserError } from "../../environment/errors.ts";
import type { Holdup } from "../operation.ts";
import type { Step } from "./plan.ts";
import { announce, type DrainRun } from "./run.ts";

const RETRY_MS = 1000;
const TOO_MANY_REQUESTS = 429;

/** Asks the API server to evict pods, which leaves it to judge their disruption budgets. */
export class Evictor {
  readonly #run: DrainRun;
  /** By uid, for the pods of one node. */
  readonly #accepted = new Set<string>();
  readonly #refusals = new Map<string, Holdup & { readonly recheckAtMs: number }>();

  constructor(run: DrainRun) {
    this.#run = run;
  }

  isLeaving(pod: Pod): boolean {
    const current = this.#run.view.currentPod(pod);
    return current === undefined || isBeingDeleted(current) || this.#accepted.has(pod.metadata.uid);
  }

  /** Resolves with the refusal, if there is one. A refused pod is not asked for again before its `recheckAtMs`. */
  async evict({ pod, action, reason }: Step): Promise<Holdup | undefined> {
    const { client, clock, signal } = this.#run.operation;
    const { name, namespace, uid } = pod.metadata;
    if (this.isLeaving(pod)) return undefined;
    const earlier = this.#refusals.get(uid);
    if (earlier && clock.nowMs() < earlier.recheckAtMs) return earlier;
    signal.throwIfAborted();
    try {
      const body = { metadata: { name, namespace }, deleteOptions: { preconditions: { uid } } };
      await client.subresource(Pods, pod.metadata, Evictions, { verb: "create", subresource: "eviction", body });
    } catch (error) {
      if (isNotFound(error)) return undefined;
      if (error instanceof ApiError) return this.#refused(pod, error);
      throw error;
    }
    this.#accepted.add(uid);
    const why = action === "replace" ? "its replacement is available" : reason;
    const type = action === "interrupt" ? "Warning" : "Normal";
    await announce(this.#run, pod, "DrainEvicted", `Evicted ${keyOf(pod)} from ${this.#run.node}: ${why}`, type);
    return undefined;
  }

  async #refused(pod: Pod, error: ApiError): Promise<Holdup> {
    const summary = `${keyOf(pod)} cannot be evicted: ${error.details?.causes?.[0]?.message ?? error.message}`;
    // A pod of a namespace that is being deleted is about to go anyway.
    const mayPass = error.code === TOO_MANY_REQUESTS || isConflict(error) || isNamespaceTerminating(error);
    if (!mayPass) throw new UserError(summary, { cause: error });
    const isFirst = !this.#refusals.has(pod.metadata.uid);
    const refusal = { summary, recheckAtMs: this.#run.operation.clock.nowMs() + RETRY_MS };
    this.#refusals.set(pod.metadata.uid, refusal);
    if (isFirst) await announce(this.#run, pod, "DrainBlocked", summary, "Warning");
    return refusal;
  }
}

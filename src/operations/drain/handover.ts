import { keyOf } from "../../api/object.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { UserError } from "../../environment/errors.ts";
import { availableAtMs, isPodReady } from "../../rules/pod-status.ts";
import { replicasOf } from "../../rules/rollout.ts";
import type { Holdup } from "../operation.ts";
import { troubleOf } from "../pod-trouble.ts";
import { titleOf } from "../target.ts";
import { counted } from "../wording.ts";
import { failuresOf } from "../workload.ts";
import type { Evictor } from "./evictions.ts";
import type { Step } from "./plan.ts";
import { combined, type DrainRun } from "./run.ts";
import { endSurge, startSurge, surgeInForce } from "./surge.ts";
import { availablePodsOf, type Owner, type Scalable } from "./view.ts";

/** Whatever resets a workload's count this often will go on doing so. */
const MAX_SURGES = 5;
/** A set that is refused new pods never shows that it has seen an eviction. */
const REACTION_PATIENCE_MS = 60_000;

/** Moves one workload's pods off the node: add replicas, wait for them, evict, and take the replicas away again. */
export class Handover {
  readonly #run: DrainRun;
  readonly #evictor: Evictor;
  readonly #owner: Owner;
  readonly #steps: readonly Step[];
  /** The workload as the last surge left it. */
  #surged: Scalable | undefined;
  #surges = 0;
  #isOver = false;
  #patienceEndsMs: number | undefined;

  constructor(run: DrainRun, evictor: Evictor, owner: Owner, steps: readonly Step[]) {
    this.#run = run;
    this.#evictor = evictor;
    this.#owner = owner;
    this.#steps = steps;
  }

  /** Does all that can be done now, and says what it is waiting for. */
  async advance(nowMs: number): Promise<Holdup | undefined> {
    if (this.#isOver) return undefined;
    const workload = this.#latest();
    const remaining = this.#steps.filter(({ pod }) => !this.#evictor.isLeaving(pod));
    if (remaining.length === 0) return this.#finish(workload, nowMs);

    const surge = this.#surged && workload && surgeInForce(this.#run, workload);
    if (surge === undefined || workload === undefined) return this.#surge(remaining, nowMs);
    // Of 3 replicas with 2 on the node, the count is 5 for now, and 3 must be available besides those 2.
    const needed = replicasOf(workload) - surge.pods.length - surge.shortfall;
    const staying = availablePodsOf(this.#run.view, workload, nowMs).filter(
      ({ metadata }) => !surge.pods.includes(metadata.name),
    );
    const missing = Math.max(needed - staying.length, 0);
    // Each replacement lets one pod go, which frees its quota for the next. Those that have stopped serving go first.
    const queue = remaining.toSorted((a, b) => Number(this.#isServing(a.pod)) - Number(this.#isServing(b.pod)));
    let refusal: Holdup | undefined;
    for (const step of queue.slice(0, Math.max(queue.length - missing, 0))) {
      refusal = (await this.#evictor.evict(step)) ?? refusal;
    }
    if (missing === 0) return refusal ?? this.#finish(workload, nowMs);
    return combined([this.#awaitReplacements(workload, missing, nowMs), refusal]);
  }

  #isServing(pod: Pod): boolean {
    const current = this.#run.view.currentPod(pod);
    return current !== undefined && isPodReady(current);
  }

  async #end(): Promise<void> {
    await endSurge(this.#run, this.#owner);
    this.#isOver = true;
  }

  /** The cache may not show the drain's own write yet. */
  #latest(): Scalable | undefined {
    const cached = this.#run.view.currentWorkload(this.#owner);
    const isBehind = cached && (cached.metadata.generation ?? 0) < (this.#surged?.metadata.generation ?? 0);
    return isBehind ? this.#surged : cached;
  }

  async #surge(remaining: readonly Step[], nowMs: number): Promise<Holdup | undefined> {
    const title = titleOf(this.#owner.object);
    if (++this.#surges > MAX_SURGES) {
      throw new UserError(
        `Something keeps setting spec.replicas of ${title} back. Pause the tool that manages it, and drain again.`,
      );
    }
    this.#surged = await startSurge(
      this.#run,
      this.#owner,
      remaining.map(({ pod }) => pod.metadata.name),
    );
    if (this.#surged && surgeInForce(this.#run, this.#surged)) return this.advance(nowMs);
    // It has been deleted, or scaled to nothing. Its pods need no replacements.
    await this.#end();
    return undefined;
  }

  /** Shrinking a set that has not yet seen the evictions would cost it a replacement instead of a spare. */
  async #finish(workload: Scalable | undefined, nowMs: number): Promise<Holdup | undefined> {
    const { view } = this.#run;
    const evicted = this.#steps.flatMap(({ pod }) => view.currentPod(pod) ?? []);
    const active = workload ? view.activePodsOf(workload) : [];
    const hasReacted =
      workload && active.length >= replicasOf(workload) && !evicted.some((pod) => active.includes(pod));
    if (evicted.length > 0 && !hasReacted) return { summary: `waiting for ${evicted.map(keyOf).join(", ")} to stop` };
    if (workload && !hasReacted && surgeInForce(this.#run, workload)) {
      this.#patienceEndsMs ??= nowMs + REACTION_PATIENCE_MS;
      if (nowMs < this.#patienceEndsMs) return unnoticed(workload, this.#patienceEndsMs);
    }
    await this.#end();
    return undefined;
  }

  #awaitReplacements(workload: Scalable, missing: number, nowMs: number): Holdup {
    const pods = this.#run.view.activePodsOf(workload);
    const timesMs = pods.map((pod) => availableAtMs(pod, workload.spec.minReadySeconds ?? 0) ?? 0);
    const describe = (pod: Pod): string[] => {
      const trouble = troubleOf(pod);
      return trouble ? [`${keyOf(pod)} ${trouble}`] : [];
    };
    return {
      summary: `waiting for ${counted(missing, "replacement")} of ${titleOf(workload)} to become available`,
      details: () => [...pods.flatMap(describe), ...failuresOf(workload).map(({ message }) => message)],
      recheckAtMs: Math.min(...timesMs.filter((atMs) => atMs > nowMs)),
    };
  }
}

/** The same care for a surge that no Handover has finished, because this run is giving up or an earlier one was killed. */
export function untilEvictionsNoticed(run: DrainRun, owner: Owner): Promise<void> {
  const { operation, view } = run;
  const patienceEndsMs = operation.clock.nowMs() + REACTION_PATIENCE_MS;
  return operation.until((nowMs) => {
    const workload = view.currentWorkload(owner);
    if (workload === undefined || nowMs >= patienceEndsMs || failuresOf(workload).length > 0) return undefined;
    const active = view.activePodsOf(workload).map(({ metadata }) => metadata.name);
    const hasEvicted = surgeInForce(run, workload)?.pods.some((pod) => !active.includes(pod));
    return hasEvicted && active.length < replicasOf(workload) ? unnoticed(workload, patienceEndsMs) : undefined;
  }, 0);
}

function unnoticed(workload: Scalable, recheckAtMs: number): Holdup {
  return { summary: `waiting for ${titleOf(workload)} to notice the evictions`, recheckAtMs };
}

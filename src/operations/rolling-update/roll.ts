import type { Pod } from "../../api/types/core-v1.ts";
import { isPodReady } from "../../rules/pod-status.ts";
import { replicasOf, rolloutBounds, rolloutStep, type SetSize } from "../../rules/rollout.ts";
import type { Holdup } from "../operation.ts";
import { isSettled, podHoldup } from "../wait/settling.ts";
import { detailed } from "../wording.ts";
import { failuresOf } from "../workload.ts";
import { followPods, observed, type Update, unobserved } from "./following.ts";
import { type Controller, change } from "./marks.ts";

/** One of the two controllers, and its pods. */
class Side {
  readonly #update: Update;
  readonly #pods: () => Pod[];
  readonly #settleMs: number;
  #controller: Controller;

  constructor(update: Update, controller: Controller, pods: () => Pod[]) {
    this.#update = update;
    this.#controller = controller;
    this.#pods = pods;
    this.#settleMs = Math.max(update.request.settleMs, (controller.spec.minReadySeconds ?? 0) * 1000);
  }

  /**
   * The side that is on its way out may keep pods that are not ready: they are often the reason for the update, and
   * are the first to go. Its ready pods must all have settled, since it does not choose among those by our measure.
   */
  holdup(nowMs: number, role: "growing" | "shrinking"): Holdup | undefined {
    const current = observed(this.#update, this.#controller);
    if (current === undefined) return unobserved(this.#controller);
    this.#controller = current;
    const title = current.metadata.name;
    const replicas = replicasOf(current);
    const all = this.#pods();
    if (Math.max(all.length, current.status?.replicas ?? 0) > replicas)
      return { summary: `${title} is removing pods`, isRoutine: true };
    const pods = role === "growing" ? all : all.filter(isPodReady);
    const wanted = role === "growing" ? replicas : pods.length;
    const holdup = podHoldup({ title, pods, wanted, settleMs: this.#settleMs }, nowMs);
    const failures = failuresOf(current).map(({ reason, message }) => detailed(reason, message));
    return holdup && { ...holdup, details: () => [...(holdup.details?.() ?? []), ...failures] };
  }

  size(nowMs: number): SetSize {
    const available = this.#pods().filter((pod) => isSettled(pod, this.#settleMs, nowMs)).length;
    return { replicas: replicasOf(this.#controller), available };
  }

  async resize(replicas: number): Promise<void> {
    const { operation } = this.#update;
    const before = replicasOf(this.#controller);
    if (replicas === before) return;
    operation.report(`Scaling ${this.#controller.metadata.name} from ${before} to ${replicas}`);
    this.#controller = await change(operation.client, this.#controller, { spec: { replicas } });
  }
}

export type Roll = { readonly from: Controller | undefined; readonly to: Controller; readonly desired: number };

/** Moves the replicas across in steps. Each step follows from the present sizes alone, so it can start anywhere. */
export async function roll(update: Update, { from, to, desired }: Roll): Promise<void> {
  const { operation, request } = update;
  const bounds = rolloutBounds(desired, request);
  const growing = new Side(update, to, await followPods(update, to));
  const shrinking = from && new Side(update, from, await followPods(update, from));
  for (;;) {
    await operation.until(
      (nowMs) => growing.holdup(nowMs, "growing") ?? shrinking?.holdup(nowMs, "shrinking"),
      request.timeoutMs,
    );
    const nowMs = operation.clock.nowMs();
    const newSet = growing.size(nowMs);
    const oldSet = shrinking?.size(nowMs) ?? { replicas: 0, available: 0 };
    if (newSet.replicas === desired && oldSet.replicas === 0) return;
    const { newReplicas, oldReplicas } = rolloutStep({ desired, bounds, newSet, oldSets: [oldSet] });
    // Shrinking first frees the room that the new pods may need, even if the command dies between the two.
    await shrinking?.resize(oldReplicas[0] ?? 0);
    await growing.resize(newReplicas);
  }
}

import { escapeFieldValue } from "../../api/field-selector.ts";
import { type KubeObject, keyOfRef } from "../../api/object.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { DeploymentConfigs } from "../../api/types/openshift-apps-v1.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import type { Informer } from "../../reconcile/informer.ts";
import { isConditionTrue } from "../../rules/conditions.ts";
import { isPodReady } from "../../rules/pod-status.ts";
import { waitOnHub } from "../fleet/wait.ts";
import { isHub } from "../hub.ts";
import { type Holdup, Operation } from "../operation.ts";
import type { OperationOptions, WaitingOptions } from "../options.ts";
import { troubleOf } from "../pod-trouble.ts";
import { readScale, resolveTarget, type Target } from "../target.ts";
import { counted, detailed } from "../wording.ts";
import { failuresOf, scaledWorkloadOf, type Workload, workloadOf } from "../workload.ts";
import { podHoldup } from "./settling.ts";

export type WaitOptions = OperationOptions &
  WaitingOptions & {
    /** `KIND/NAME`, as kubectl takes it. */
    readonly target: string;
  };

export type WaitResult = {
  readonly target: string;
  /** How many pods it has ready. */
  readonly ready: number;
};

/** `scaledTo` asks for that count alone, whatever becomes of a rollout. */
type Goal = OperationOptions & WaitingOptions & { readonly scaledTo?: number };

/** Waits until a workload has finished its rollout and all its pods are ready, a pod is ready, or a Job is complete. */
export async function wait(client: Client, options: WaitOptions): Promise<WaitResult> {
  return waitForTarget(client, await resolveTarget(client, options.target, options.namespace), options);
}

export async function waitForTarget(client: Client, target: Target, goal: Goal): Promise<WaitResult> {
  // A hub sums a Job's status into the usual conditions, but has no pods to look at.
  if (target.type.kind !== Jobs.kind && (await isHub(client))) {
    return { target: target.title, ready: await waitOnHub(client, target, goal) };
  }
  const { uid } = (await client.get(target.type, target.ref)).metadata;
  return Operation.run(client, goal, async (operation) => {
    const { namespace, name } = target.ref;
    const objects = await operation.watch(target.type, {
      namespace,
      fieldSelector: `metadata.name=${escapeFieldValue(name)}`,
    });
    const waiter = new Waiter(operation, target, goal);
    await operation.until((nowMs) => {
      const object = objects.get(keyOfRef(target.ref));
      if (object?.metadata.uid !== uid) throw new UserError(`${target.title} was deleted before it was ready.`);
      return waiter.look(object, nowMs);
    }, goal.timeoutMs);
    return { target: target.title, ready: waiter.ready };
  });
}

class Waiter {
  /** How many pods were ready at the look that found nothing amiss. */
  ready = 0;
  readonly #operation: Operation;
  readonly #target: Target;
  readonly #goal: Goal;
  #pods: { readonly selector: string; readonly informer: Informer<Pod> } | undefined;
  #custom: { readonly object: KubeObject; readonly workload: Workload } | undefined;

  constructor(operation: Operation, target: Target, goal: Goal) {
    this.#operation = operation;
    this.#target = target;
    this.#goal = goal;
  }

  async look(object: KubeObject, nowMs: number): Promise<Holdup | undefined> {
    const { title } = this.#target;
    if (Pods.is(object)) return this.#lookAtPod(object, nowMs);
    if (Jobs.is(object)) {
      this.#refuseFailed(object);
      if (isConditionTrue(object.status?.conditions, "Complete")) return undefined;
      const { active = 0, succeeded = 0, failed = 0 } = object.status ?? {};
      return { summary: `${title} has ${counted(active, "pod")} active, ${succeeded} succeeded and ${failed} failed` };
    }
    const holdup = await this.#lookAtWorkload(object, nowMs);
    const failures = (): string[] => failuresOf(object).map(({ reason, message }) => detailed(reason, message));
    return holdup && { ...holdup, details: () => [...(holdup.details?.() ?? []), ...failures()] };
  }

  #lookAtPod(pod: Pod, nowMs: number): Holdup | undefined {
    const { title } = this.#target;
    if (pod.status?.phase === "Failed") throw new UserError(`${title} ${troubleOf(pod)}`);
    this.ready = Number(isPodReady(pod));
    if (pod.status?.phase === "Succeeded") return undefined;
    return podHoldup({ title, pods: [pod], wanted: 1, settleMs: this.#goal.settleMs ?? 0 }, nowMs);
  }

  async #lookAtWorkload(object: KubeObject, nowMs: number): Promise<Holdup | undefined> {
    const { title } = this.#target;
    const { scaledTo, settleMs = 0 } = this.#goal;
    const { wanted, ready, outdated, isObserved, selector, owns } = workloadOf(object) ?? (await this.#scaled(object));
    if (scaledTo !== undefined && wanted !== scaledTo) {
      throw new UserError(`Someone else has scaled ${title} to ${wanted}, so it will not reach ${scaledTo}.`);
    }
    if (!isObserved) return { summary: `the controller of ${title} has not seen its latest change`, isRoutine: true };
    // Unlike a Deployment, it does not go on trying.
    if (DeploymentConfigs.is(object) && scaledTo === undefined) this.#refuseFailed(object);

    const judge = (pods: readonly Pod[]): Holdup | undefined =>
      podHoldup({ title, pods: pods.filter(owns), wanted, settleMs }, nowMs);
    const holdup = selector === undefined ? undefined : judge(await this.#cachedPods(selector));
    if (holdup) return holdup;
    if (ready !== wanted) {
      return { summary: `${title} reports ${counted(ready, "pod")} ready instead of ${wanted}`, isRoutine: true };
    }
    if (outdated > 0 && scaledTo === undefined)
      return { summary: `${title} has ${counted(outdated, "pod")} to update` };

    this.ready = ready;
    if (selector === undefined) {
      if (settleMs === 0 || wanted === 0) return undefined;
      throw new UserError(
        `Cannot tell when ${title} has settled: its scale subresource gives no selector for its pods.`,
      );
    }
    // The two watches may be out of step, and pods from before a rollout must not pass for its result.
    const query = { namespace: this.#target.ref.namespace, labelSelector: selector };
    return judge((await this.#operation.client.list(Pods, query)).items);
  }

  #refuseFailed(object: KubeObject): void {
    const failure = failuresOf(object).find(({ type }) => type !== "ReplicaFailure");
    if (failure) throw new UserError(detailed(`${this.#target.title} has failed`, failure.reason, failure.message));
  }

  async #scaled(object: KubeObject): Promise<Workload> {
    const { title, isScalable } = this.#target;
    if (!isScalable) {
      throw new UserError(`Cannot wait for ${title}: it is not a workload, a pod or a Job. Try \`kubectl wait\`.`);
    }
    if (this.#custom?.object !== object) {
      const scale = await readScale(this.#operation.client, this.#target);
      this.#custom = { object, workload: scaledWorkloadOf(object, scale) };
    }
    return this.#custom.workload;
  }

  async #cachedPods(selector: string): Promise<Pod[]> {
    if (this.#pods?.selector !== selector) {
      const query = { namespace: this.#target.ref.namespace, labelSelector: selector };
      this.#pods = { selector, informer: await this.#operation.watch(Pods, query) };
    }
    return this.#pods.informer.list();
  }
}

import { formatLabels } from "../../api/labels.ts";
import { controllerOf, isBeingDeleted, keyOf } from "../../api/object.ts";
import { type Pod, Pods, ReplicationControllers } from "../../api/types/core-v1.ts";
import { UserError } from "../../environment/errors.ts";
import type { Informer } from "../../reconcile/informer.ts";
import { isPodActive } from "../../rules/pod-status.ts";
import type { Holdup, Operation } from "../operation.ts";
import type { Controller } from "./marks.ts";
import type { Request } from "./request.ts";

/** What every stage of an update works with. */
export type Update = {
  readonly operation: Operation;
  readonly request: Request;
  /** Those of the namespace. */
  readonly controllers: Informer<Controller>;
};

/** The controller as it is now, once it has acted on the spec in `written`. */
export function observed({ controllers }: Update, written: Controller): Controller | undefined {
  const { name, uid, generation = 0, resourceVersion } = written.metadata;
  const cached = controllers.get(keyOf(written));
  if (cached?.metadata.uid !== uid) {
    if (controllers.revision < Number(resourceVersion)) return undefined;
    throw new UserError(`${name} was deleted during the update.`);
  }
  const newest = Math.max(generation, cached.metadata.generation ?? 0);
  return Number(cached.status?.observedGeneration ?? 0) >= newest ? cached : undefined;
}

export function unobserved({ metadata }: Controller): Holdup {
  return { summary: `the replication controller has not seen the latest change to ${metadata.name}`, isRoutine: true };
}

/** Returns a way to get the controller's active pods. */
export async function followPods({ operation }: Update, { metadata, spec }: Controller): Promise<() => Pod[]> {
  const pods = await operation.watch(Pods, {
    namespace: metadata.namespace,
    labelSelector: formatLabels(spec.selector),
  });
  return () => pods.list().filter((pod) => isPodActive(pod) && controllerOf(pod)?.uid === metadata.uid);
}

/** Deletes a controller and waits until it has gone. With `Orphan`, its pods are free by then. */
export async function removeController(
  { operation, request, controllers }: Update,
  controller: Controller,
  propagationPolicy: "Background" | "Orphan",
): Promise<void> {
  const { name, uid, resourceVersion } = controller.metadata;
  if (!isBeingDeleted(controller)) {
    const options = { propagationPolicy, preconditions: { uid } };
    await operation.client.delete(ReplicationControllers, controller.metadata, options);
  }
  await operation.until(() => {
    const cached = controllers.get(keyOf(controller));
    if (cached?.metadata.uid !== uid && controllers.revision >= Number(resourceVersion)) return undefined;
    const details = (): string[] => (cached?.metadata.finalizers ?? []).map((each) => `finalizer ${each} holds it`);
    return { summary: `${name} is being deleted`, details, isRoutine: true };
  }, request.timeoutMs);
}

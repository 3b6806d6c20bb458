import { controllerOf, keyOf } from "../../api/object.ts";
import { type Job, Jobs } from "../../api/types/batch-v1.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { type Action, consult } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { byController } from "../../reconcile/indexes.ts";
import { controllerKeyOf } from "../workloads/ownership.ts";
import { finalCondition } from "./outcome.ts";
import { isManagedElsewhere } from "./plan.ts";
import { isTracked, untrack } from "./pods.ts";

type Observed = { readonly pod: Pod; readonly job: Job | undefined };

function willCount(job: Job | undefined, pod: Pod): boolean {
  if (job === undefined || job.metadata.uid !== controllerOf(pod)?.uid) return false;
  return isManagedElsewhere(job) || finalCondition(job) === undefined;
}

/** Removes the tracking finalizer from a pod that no Job is going to count. Otherwise it could never be deleted. */
export function plan({ pod, job }: Observed): Action[] {
  const owner = controllerOf(pod);
  if (!isTracked(pod) || willCount(job, pod)) return [];
  if (owner === undefined) return [untrack(pod)];
  if (owner.kind !== Jobs.kind || owner.apiVersion !== Jobs.apiVersion) return [];
  // The Job may just be too new for our cache.
  return [
    consult(async (client) => {
      const live = await client.find(Jobs, { namespace: pod.metadata.namespace, name: owner.name });
      return willCount(live, pod) ? [] : [untrack(pod)];
    }),
  ];
}

export const abandonedPodsController = defineController<Observed>({
  name: "job-controller",
  setUp(on) {
    const pods = on.related(Pods, (current) => (current && isTracked(current) ? [keyOf(current)] : []));
    const jobs = on.related(Jobs, (current, previous) => {
      if (previous === undefined || (current && finalCondition(current) === undefined)) return [];
      return pods.index(byController).get(previous.metadata.uid).filter(isTracked).map(keyOf);
    });
    return {
      observe(key) {
        const pod = pods.get(key);
        return pod && { pod, job: jobs.get(controllerKeyOf(pod, Jobs)) };
      },
      plan,
    };
  },
});

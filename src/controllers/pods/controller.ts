import { isBeingDeleted, keyOf } from "../../api/object.ts";
import { Nodes, type Pod, Pods } from "../../api/types/core-v1.ts";
import { recheck, together } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import { combine } from "../combine.ts";
import { byNode } from "./indexes.ts";
import {
  failAndRemove,
  type Host,
  isOutOfService,
  MAX_FINISHED_PODS,
  planHalfRemoved,
  planHost,
  planSurplus,
} from "./plan.ts";

const NAME = "pod-garbage-collector";
/** Trimming looks at every finished pod, so it does not run for each one that finishes. */
const TRIM_INTERVAL_MS = 20_000;

/** Whether all that keeps the pod is a finalizer, which is for its owner to remove. */
function isDealtWith(pod: Pod): boolean {
  return isPodFinished(pod) && pod.metadata.deletionGracePeriodSeconds === 0;
}

const hostLoop = defineController<Host>({
  name: NAME,
  setUp(on, { clock }) {
    const missingSince = new Map<string, number>();
    const nodes = on.primary(Nodes);
    const pods = on.related(Pods, (current, previous) => {
      const name = (current ?? previous)?.spec.nodeName;
      const node = nodes.get(name ?? "");
      return name && (node === undefined || isOutOfService(node)) ? [name] : [];
    });
    return {
      observe(name) {
        const node = nodes.get(name);
        const bound = node && !isOutOfService(node) ? [] : pods.index(byNode).get(name);
        const stranded = bound.filter((pod) => !isDealtWith(pod));
        if (node || stranded.length === 0) {
          missingSince.delete(name);
          return node && stranded.length > 0 ? { name, pods: stranded, node } : undefined;
        }
        const missingSinceMs = missingSince.get(name) ?? clock.nowMs();
        missingSince.set(name, missingSinceMs);
        return { name, pods: stranded, missingSinceMs };
      },
      plan: planHost,
    };
  },
});

function isDeletedUnscheduled(pod: Pod | undefined): pod is Pod {
  return pod !== undefined && !pod.spec.nodeName && isBeingDeleted(pod) && !isDealtWith(pod);
}

const unscheduledLoop = defineController<Pod>({
  name: NAME,
  setUp(on) {
    const pods = on.related(Pods, (pod) => (isDeletedUnscheduled(pod) ? [keyOf(pod)] : []));
    return { observe: (key) => [pods.get(key)].find(isDeletedUnscheduled), plan: (pod) => [failAndRemove(pod)] };
  },
});

/** A pod is marked and then removed, in two commits. A server that dies between them leaves it like this. */
function isHalfRemoved(pod: Pod | undefined): pod is Pod {
  return pod?.metadata.deletionGracePeriodSeconds === 0 && !pod.metadata.finalizers?.length;
}

const halfRemovedLoop = defineController<Pod>({
  name: NAME,
  setUp(on) {
    const pods = on.related(Pods, (current, previous) => [current, previous].filter(isHalfRemoved).map(keyOf));
    return { observe: (key) => [pods.get(key)].find(isHalfRemoved), plan: planHalfRemoved };
  },
});

function isKeptFinished(pod: Pod | undefined): boolean {
  return pod !== undefined && isPodFinished(pod) && !isBeingDeleted(pod);
}

const surplusLoop = defineController<() => Pod[]>({
  name: NAME,
  setUp(on) {
    let count = 0;
    let nextTrimMs = 0;
    const pods = on.related(Pods, (current, previous) => {
      count += Number(isKeptFinished(current)) - Number(isKeptFinished(previous));
      return count > MAX_FINISHED_PODS ? ["surplus"] : [];
    });
    return {
      observe: () => (count > MAX_FINISHED_PODS ? () => pods.list().filter(isKeptFinished) : undefined),
      plan(finished, nowMs) {
        if (nowMs < nextTrimMs) return [recheck(nextTrimMs)];
        nextTrimMs = nowMs + TRIM_INTERVAL_MS;
        return [together(planSurplus(finished()))];
      },
    };
  },
});

export const podCollector = combine({ name: NAME }, [hostLoop, unscheduledLoop, halfRemovedLoop, surplusLoop]);

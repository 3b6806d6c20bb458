import { isBeingDeleted, keyOf } from "../../api/object.ts";
import { type Node, Nodes, type Pod, Pods, type Taint } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, event, recheck, remove, updateStatus } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { Stalls } from "../../reconcile/stalls.ts";
import { tolerates } from "../../rules/taints.ts";
import { disruptedConditions } from "../pods/disruption.ts";
import { byNode } from "../pods/indexes.ts";

/** `taints` are the NoExecute ones of the pod's node, and `sinceMs` is when the pod's time under them began to run. */
export type Observed = { readonly pod: Pod; readonly taints: readonly Taint[]; readonly sinceMs: number };

/** Deletes a pod once it has used up its tolerance of its node's NoExecute taints. */
export function plan({ pod, taints, sinceMs }: Observed, nowMs: number): Action[] {
  const evictAtMs = sinceMs + toleranceMs(pod, taints);
  if (evictAtMs === Number.POSITIVE_INFINITY) return [];
  if (nowMs < evictAtMs) return [recheck(evictAtMs)];
  const message = "Taint manager: deleting due to NoExecute taint";
  const conditions = disruptedConditions(pod, "DeletionByTaintManager", message, nowMs);
  return [
    updateStatus(Pods, { ...pod, status: { ...pod.status, conditions } }),
    event(pod, "TaintManagerEviction", `Marking for deletion Pod ${keyOf(pod)}`),
    remove(Pods, pod),
  ];
}

/** For each taint the first matching toleration counts, and the least patient of those decides. */
function toleranceMs(pod: Pod, taints: readonly Taint[]): number {
  const seconds = taints.map((taint) => {
    const toleration = pod.spec.tolerations?.find((each) => tolerates(each, taint));
    return toleration ? Number(toleration.tolerationSeconds ?? Number.POSITIVE_INFINITY) : 0;
  });
  return Math.min(...seconds) * 1000;
}

function noExecuteTaintsOf(node: Node | undefined): Taint[] {
  return node?.spec.taints?.filter(({ effect }) => effect === "NoExecute") ?? [];
}

export const taintEviction = defineController<Observed>({
  name: "node-controller",
  setUp(on, { clock, informers, signal }) {
    const countdowns = new Map<string, { readonly uid: string; readonly sinceMs: number }>();
    const stalls = new Stalls(clock, signal, () => countdowns.size > 0);
    const pods = informers.of(Pods);
    const nodes = on.related(Nodes, (current, previous) => {
      if (deepEqual(noExecuteTaintsOf(current), noExecuteTaintsOf(previous))) return [];
      return pods
        .index(byNode)
        .get((current ?? previous)?.metadata.name ?? "")
        .map(keyOf);
    });
    const taintsOver = (pod: Pod): Taint[] => noExecuteTaintsOf(nodes.get(pod.spec.nodeName ?? ""));
    on.related(Pods, (current, previous) => {
      const pod = current ?? previous;
      return pod && taintsOver(pod).length > 0 ? [keyOf(pod)] : [];
    });

    return {
      observe(key) {
        const pod = pods.get(key);
        const taints = pod ? taintsOver(pod) : [];
        if (pod === undefined || isBeingDeleted(pod) || toleranceMs(pod, taints) === Number.POSITIVE_INFINITY) {
          countdowns.delete(key);
          return undefined;
        }
        const { uid } = pod.metadata;
        const running = countdowns.get(key);
        const countdown = running?.uid === uid ? running : { uid, sinceMs: clock.nowMs() };
        countdowns.set(key, countdown);
        return { pod, taints, sinceMs: Math.max(countdown.sinceMs, stalls.resumedAtMs()) };
      },
      plan,
    };
  },
});

import { keyOf } from "../api/object.ts";
import { Bindings, type Node, Nodes, type Pod, Pods } from "../api/types/core-v1.ts";
import { consult, event, recheck } from "../reconcile/actions.ts";
import type { Component } from "../reconcile/component.ts";
import { defineController } from "../reconcile/controller.ts";
import { allocatableOf, fitsNodeAffinity, fitsTaints, loadOf, shortagesOf } from "../rules/fit.ts";
import { podRequests } from "../rules/pod-resources.ts";
import { isPodActive, isPodFinished } from "../rules/pod-status.ts";

const byNode = (pod: Pod): string[] => (isPodFinished(pod) ? [] : [pod.spec.nodeName ?? ""]);
const CACHE_WAIT_MS = 5000;
const RETRY_MS = 1000;

/** Binds each pending pod to the emptiest node that has room for it and that its selectors and tolerations allow. */
export const scheduler: Component = defineController<Pod>({
  name: "default-scheduler",
  user: "system:kube-scheduler",
  fieldManager: "kube-scheduler",
  workers: 1,
  setUp(on) {
    const pods = on.primary(Pods);
    const podsOn = pods.index(byNode);
    const nodes = on.related(Nodes, () => podsOn.get("").map(keyOf));
    const countOn = (node: Node): number => podsOn.get(node.metadata.name).length;
    const fits = (pod: Pod, node: Node): boolean =>
      !node.spec.unschedulable &&
      fitsNodeAffinity(pod.spec, node).fits &&
      fitsTaints(pod.spec, node).fits &&
      shortagesOf(podRequests(pod), allocatableOf(node), loadOf(podsOn.get(node.metadata.name))).length === 0;
    return {
      observe: (key) => pods.get(key),
      plan(pod, nowMs) {
        if (pod.spec.nodeName || !isPodActive(pod) || pod.spec.schedulingGates?.length) return [];
        const feasible = nodes.list().filter((node) => fits(pod, node));
        const name = feasible.sort((a, b) => countOn(a) - countOn(b))[0]?.metadata.name;
        if (name === undefined) return [recheck(nowMs + RETRY_MS)];
        const { namespace, uid } = pod.metadata;
        const body = { metadata: { name: pod.metadata.name, namespace, uid }, target: { kind: "Node", name } };
        return [
          consult(async (client) => {
            await client.subresource(Pods, pod.metadata, Bindings, { verb: "create", subresource: "binding", body });
            await pods.until(() => pods.get(keyOf(pod)) !== pod, CACHE_WAIT_MS);
            return [event(pod, "Scheduled", `Successfully assigned ${keyOf(pod)} to ${name}`)];
          }),
        ];
      },
    };
  },
});

import { keyOf } from "../../api/object.ts";
import { type HorizontalPodAutoscaler, HorizontalPodAutoscalers } from "../../api/types/autoscaling-v2.ts";
import { Pods } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { consult, recheck } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { ScaleTargets } from "../workloads/scale-targets.ts";
import { Autoscaler } from "./autoscaler.ts";

/** Metrics cannot be watched, so this is the one controller that polls. */
const PERIOD_MS = 15_000;

export const autoscalerController = defineController<HorizontalPodAutoscaler>({
  name: "horizontal-pod-autoscaler",
  setUp(on, { client, informers }) {
    const targets = new ScaleTargets(client);
    const pods = informers.of(Pods);
    /** By uid, for as long as the object exists. */
    const autoscalers = new Map<string, Autoscaler>();
    const objects = on.related(HorizontalPodAutoscalers, (current, previous) => {
      if (current && !previous) autoscalers.set(current.metadata.uid, new Autoscaler(client, targets));
      if (previous && !current) autoscalers.delete(previous.metadata.uid);
      // Our own status must not start another round, or the rates of change would mean nothing.
      return current && !deepEqual(current.spec, previous?.spec) ? [keyOf(current)] : [];
    });

    function neighboursOf({ metadata: { namespace, uid } }: HorizontalPodAutoscaler): Map<string, Autoscaler> {
      const neighbours = new Map<string, Autoscaler>();
      for (const { metadata } of objects.inNamespace(namespace)) {
        const autoscaler = autoscalers.get(metadata.uid);
        if (autoscaler && metadata.uid !== uid) neighbours.set(metadata.name, autoscaler);
      }
      return neighbours;
    }

    return {
      observe: (key) => objects.get(key),
      plan(object, nowMs) {
        const autoscaler = autoscalers.get(object.metadata.uid);
        if (autoscaler === undefined) return [];
        const podsInNamespace = pods.inNamespace(object.metadata.namespace);
        const round = { object, podsInNamespace, neighbours: neighboursOf(object), nowMs };
        return [recheck(nowMs + PERIOD_MS), consult(() => autoscaler.run(round))];
      },
    };
  },
});

import { keyOfRef } from "../../api/object.ts";
import { Deployments, ReplicaSets } from "../../api/types/apps-v1.ts";
import { Pods } from "../../api/types/core-v1.ts";
import { defineController } from "../../reconcile/controller.ts";
import { byController } from "../../reconcile/indexes.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import { controllerKeyOf, watchDependants } from "../workloads/ownership.ts";
import { type Observed, plan } from "./plan.ts";
import { isRecreate } from "./versions.ts";

export const deploymentController = defineController<Observed>({
  name: "deployment-controller",
  setUp(on, { informers }) {
    const deployments = on.primary(Deployments);
    const sets = informers.of(ReplicaSets);
    const setsOf = watchDependants(on, ReplicaSets, deployments, (deployment) => deployment.spec.selector);
    // Only Recreate looks at pods: it waits for the last old one to stop.
    const pods = on.related(Pods, (current, previous) => {
      if (current !== undefined && !isPodFinished(current)) return [];
      const key = controllerKeyOf(sets.get(controllerKeyOf(current ?? previous, ReplicaSets)), Deployments);
      const deployment = deployments.get(key);
      return deployment && isRecreate(deployment) ? [key] : [];
    });
    const podsByOwner = pods.index(byController);

    return {
      observe(key) {
        const deployment = deployments.get(key);
        if (deployment === undefined) return undefined;
        const { namespace } = deployment.metadata;
        return {
          deployment,
          sets: setsOf(deployment),
          isNameTaken: (name) => sets.get(keyOfRef({ namespace, name })) !== undefined,
          hasRunningPods: (set) => !podsByOwner.get(set.metadata.uid).every(isPodFinished),
        };
      },
      plan,
    };
  },
});

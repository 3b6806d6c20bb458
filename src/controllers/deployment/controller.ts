import { keyOfRef } from "../../api/object.ts";
import { Deployments, ReplicaSets } from "../../api/types/apps-v1.ts";
import { defineController } from "../../reconcile/controller.ts";
import { watchDependants } from "../workloads/ownership.ts";
import { watchRunningPods } from "../workloads/sets.ts";
import { type Observed, plan } from "./plan.ts";
import { isRecreate } from "./versions.ts";

export const deploymentController = defineController<Observed>({
  name: "deployment-controller",
  setUp(on, { informers }) {
    const deployments = on.primary(Deployments);
    const sets = informers.of(ReplicaSets);
    const setsOf = watchDependants(on, ReplicaSets, deployments, (deployment) => deployment.spec.selector);
    const hasRunningPods = watchRunningPods(on, sets, deployments, isRecreate);

    return {
      observe(key) {
        const deployment = deployments.get(key);
        if (deployment === undefined) return undefined;
        const { namespace } = deployment.metadata;
        return {
          deployment,
          sets: setsOf(deployment),
          isNameTaken: (name) => sets.get(keyOfRef({ namespace, name })) !== undefined,
          hasRunningPods,
        };
      },
      plan,
    };
  },
});

import { ReplicationControllers } from "../../api/types/core-v1.ts";
import { DeploymentConfigs } from "../../api/types/openshift-apps-v1.ts";
import { defineController } from "../../reconcile/controller.ts";
import { watchDependants } from "../workloads/ownership.ts";
import { watchRunningPods } from "../workloads/sets.ts";
import { controllerSelector, type Observed, plan } from "./plan.ts";
import { isRecreate } from "./versions.ts";

const { group, plural } = DeploymentConfigs;

export const deploymentConfigController = defineController<Observed>({
  name: "deploymentconfig-controller",
  rules: [
    { apiGroups: [group], resources: [plural], verbs: ["get"] },
    { apiGroups: [group], resources: [`${plural}/status`, `${plural}/finalizers`], verbs: ["update"] },
    { apiGroups: [""], resources: ["replicationcontrollers"], verbs: ["create", "patch", "delete"] },
    { apiGroups: ["", "events.k8s.io"], resources: ["events"], verbs: ["create", "patch", "update"] },
  ],
  setUp(on, { informers }) {
    const configs = on.primary(DeploymentConfigs);
    const controllersOf = watchDependants(on, ReplicationControllers, configs, controllerSelector);
    const hasRunningPods = watchRunningPods(on, informers.of(ReplicationControllers), configs, isRecreate);
    return {
      observe(key) {
        const config = configs.get(key);
        return config && { config, controllers: controllersOf(config), hasRunningPods };
      },
      plan,
    };
  },
});

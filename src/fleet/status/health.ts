/** What the hub takes from a copy in a member: whether it is healthy, and its status. */
import { TEMPLATE_GENERATION } from "../../api/fleet/names.ts";
import type { KubeObject } from "../../api/object.ts";
import { isRecord } from "../../api/values.ts";
import { annotationOf, groupKindOf, numberAt, recordsAt, textAt, trueCondition } from "../fields.ts";
import { isReplicated } from "../templates/workloads.ts";

function isRolledOut(copy: KubeObject, desired: number, counters: readonly string[]): boolean {
  const isObserved = numberAt(copy.status, "observedGeneration") >= numberAt(copy.metadata, "generation");
  return isObserved && counters.every((counter) => numberAt(copy.status, counter) >= desired);
}

export function isHealthy(copy: KubeObject): boolean {
  const { spec, status } = copy;
  const hasAddress = (): boolean =>
    recordsAt(status, "loadBalancer", "ingress").some(({ ip, hostname }) => ip || hostname);
  switch (groupKindOf(copy)) {
    case "Deployment.apps":
    case "StatefulSet.apps": {
      // While outdated pods remain, they may be the ones that are available.
      const isAllUpdated = numberAt(status, "updatedReplicas") >= numberAt(status, "replicas");
      return isAllUpdated && isRolledOut(copy, numberAt(spec, "replicas"), ["updatedReplicas", "availableReplicas"]);
    }
    case "ReplicaSet.apps":
      return isRolledOut(copy, numberAt(spec, "replicas"), ["availableReplicas"]);
    case "DaemonSet.apps":
      return isRolledOut(copy, numberAt(status, "desiredNumberScheduled"), [
        "updatedNumberScheduled",
        "numberAvailable",
      ]);
    case "Service":
      return textAt(spec, "type") !== "LoadBalancer" || hasAddress();
    case "Ingress.networking.k8s.io":
      return hasAddress();
    case "Pod": {
      const phase = textAt(status, "phase");
      return phase === "Succeeded" || (phase === "Running" && trueCondition(status, "Ready") !== undefined);
    }
    case "PersistentVolumeClaim":
      return textAt(status, "phase") === "Bound";
    case "PodDisruptionBudget.policy":
      return numberAt(status, "currentHealthy") >= numberAt(status, "desiredHealthy");
    default:
      return true;
  }
}

/** A workload's status also says which generation of the copy, and of the template, it must be read against. */
export function reportedStatus(copy: KubeObject): unknown {
  const status = isRecord(copy.status) ? copy.status : undefined;
  if (!isReplicated(copy) && groupKindOf(copy) !== "DaemonSet.apps") return status;
  const resourceTemplateGeneration = Number(annotationOf(copy, TEMPLATE_GENERATION) ?? 0);
  return { ...status, generation: copy.metadata.generation, resourceTemplateGeneration };
}

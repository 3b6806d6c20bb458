import { controllerOf, type KubeObject, keyOfRef } from "../../api/object.ts";
import { ControllerRevisions, Deployments, ReplicaSets } from "../../api/types/apps-v1.ts";
import { type Pod, Pods, PodTemplates } from "../../api/types/core-v1.ts";
import { defineController } from "../../reconcile/controller.ts";
import { byController } from "../../reconcile/indexes.ts";
import { AUTO_ROLLBACK, type Guardable, hasOptedIn, ROLLBACK_MANAGER } from "../../rules/guards.ts";
import { memoryRefOf } from "../../rules/rollback-memory.ts";
import { controllerKeyOf } from "../workloads/ownership.ts";
import { GUARD_RULES, guardKey, watchGuarded } from "./guarded.ts";
import { type Observed, plan } from "./rollback-plan.ts";
import { deploymentRollout, type Rollout, setRollout } from "./rollout.ts";

function ownerKeyOf(object: KubeObject | undefined): string {
  const owner = object && controllerOf(object);
  return owner ? guardKey(owner.kind, keyOfRef({ namespace: object.metadata.namespace, name: owner.name })) : "";
}

export const rollbackController = defineController<Observed>({
  name: "auto-rollback-controller",
  fieldManager: ROLLBACK_MANAGER,
  rules: [
    ...GUARD_RULES,
    { apiGroups: [""], resources: ["podtemplates"], verbs: ["create", "update", "delete"] },
    { apiGroups: [""], resources: ["pods"], verbs: ["delete"] },
  ],
  setUp(on, { informers }) {
    const guarded = watchGuarded(on, (workload) => hasOptedIn(workload, AUTO_ROLLBACK));
    const sets = informers.of(ReplicaSets);

    function wakeGuardedOwner(current: KubeObject | undefined, previous: KubeObject | undefined): string[] {
      if (guarded.keys.size === 0) return [];
      const object = current ?? previous;
      const key = ownerKeyOf(sets.get(controllerKeyOf(object, ReplicaSets)) ?? object);
      return guarded.keys.has(key) ? [key] : [];
    }
    on.related(ReplicaSets, wakeGuardedOwner);
    const pods = on.related(Pods, wakeGuardedOwner);
    const revisions = on.related(ControllerRevisions, wakeGuardedOwner);
    const memories = on.related(PodTemplates, (current, previous) => [ownerKeyOf(current ?? previous)]);

    function rolloutOf(workload: Guardable): Rollout {
      const { uid } = workload.metadata;
      const podsOf = (owner: KubeObject): Pod[] => pods.index(byController).get(owner.metadata.uid);
      if (Deployments.is(workload)) return deploymentRollout(workload, sets.index(byController).get(uid), podsOf);
      return setRollout(workload, revisions.index(byController).get(uid), podsOf(workload));
    }

    return {
      observe(key) {
        const workload = guarded.get(key);
        if (workload === undefined) return undefined;
        return { workload, rollout: rolloutOf(workload), stored: memories.get(keyOfRef(memoryRefOf(workload))) };
      },
      plan,
    };
  },
});

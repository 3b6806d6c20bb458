import { controllerOf, type KubeObject, keyOf, keyOfRef } from "../../api/object.ts";
import { Deployments, ReplicaSets, StatefulSets } from "../../api/types/apps-v1.ts";
import { Pods, ReplicationControllers } from "../../api/types/core-v1.ts";
import type { OwnerReference } from "../../api/types/meta-v1.ts";
import { PodDisruptionBudgets } from "../../api/types/policy-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { consult, recheck } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { sum } from "../../rules/rollout.ts";
import { combine } from "../combine.ts";
import { selectedBy } from "../workloads/ownership.ts";
import { ScaleTargets } from "../workloads/scale-targets.ts";
import { type Observed, ownersToMeasure, plan, planForFailure } from "./plan.ts";
import { staleTargetsController } from "./stale-targets.ts";

/** An owner of pods, or its Scale. */
type Sized = KubeObject & { readonly spec: { readonly replicas?: number } };

const RETRY_MS = 30_000;

const budgetLoop = defineController<Observed>({
  name: "disruption-controller",
  setUp(on, { client }) {
    const targets = new ScaleTargets(client);
    const budgets = on.primary(PodDisruptionBudgets);
    const pods = on.related(Pods, (...versions) => {
      const changed = versions.filter((pod) => pod !== undefined);
      const nearby = budgets.inNamespace(changed[0]?.metadata.namespace);
      return nearby.filter((budget) => changed.some(selectedBy(budget.spec.selector))).map(keyOf);
    });
    const onResize = (current: Sized | undefined, previous: Sized | undefined): string[] => {
      if (current?.spec.replicas === previous?.spec.replicas) return [];
      return budgets.inNamespace((current ?? previous)?.metadata.namespace).map(keyOf);
    };
    const builtIn = [Deployments, ReplicaSets, StatefulSets, ReplicationControllers];
    const caches = builtIn.map((type) => on.related<Sized>(type, onResize));

    /** The pods of a Deployment are measured against it, not its ReplicaSets, which add up to more during a rollout. */
    async function sizedOwner(namespace: string | undefined, owner: OwnerReference): Promise<Sized> {
      const cache = caches.find(({ type }) => type.apiVersion === owner.apiVersion && type.kind === owner.kind);
      const found = cache?.get(keyOfRef({ namespace, name: owner.name })) ?? (await targets.read(namespace, owner));
      if (found.metadata.uid !== owner.uid) throw new Error(`${owner.kind} "${owner.name}" no longer exists`);
      const above = controllerOf(found);
      return owner.kind === ReplicaSets.kind && above?.kind === Deployments.kind ? sizedOwner(namespace, above) : found;
    }

    async function ownersReplicas(observed: Observed): Promise<number> {
      const { namespace } = observed.budget.metadata;
      const owners = await Promise.all(ownersToMeasure(observed).map((owner) => sizedOwner(namespace, owner)));
      return sum([...new Map(owners.map(({ metadata, spec }) => [metadata.uid, spec.replicas ?? 0])).values()]);
    }

    return {
      observe(key) {
        const budget = budgets.get(key);
        if (budget === undefined) return undefined;
        return { budget, pods: pods.inNamespace(budget.metadata.namespace).filter(selectedBy(budget.spec.selector)) };
      },
      plan: (observed, nowMs) => [
        consult(() =>
          ownersReplicas(observed).then(
            (replicas) => plan(observed, replicas, nowMs),
            (error: unknown) => [
              recheck(nowMs + RETRY_MS),
              ...planForFailure(observed.budget, messageOf(error), nowMs),
            ],
          ),
        ),
      ],
    };
  },
});

export const disruptionController = combine({ name: budgetLoop.name }, [budgetLoop, staleTargetsController]);

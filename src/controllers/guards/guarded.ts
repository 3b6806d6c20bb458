import { isBeingDeleted, type KubeObject, keyOf } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { DaemonSets, Deployments, StatefulSets } from "../../api/types/apps-v1.ts";
import type { PodTemplateSpec } from "../../api/types/core-v1.ts";
import type { PolicyRule } from "../../api/types/rbac-v1.ts";
import { type Action, type FollowUps, update } from "../../reconcile/actions.ts";
import type { Triggers } from "../../reconcile/controller.ts";
import type { Guardable } from "../../rules/guards.ts";

export const GUARDABLE_TYPES: readonly ResourceType<Guardable>[] = [Deployments, StatefulSets, DaemonSets];

export const GUARD_RULES: readonly PolicyRule[] = [
  { apiGroups: ["apps"], resources: GUARDABLE_TYPES.map(({ plural }) => plural), verbs: ["update"] },
  { apiGroups: [""], resources: ["events"], verbs: ["create", "patch"] },
];

/** One queue serves the three kinds, so a key is `Deployment:shop/web`. */
export function guardKey(kind: string, key: string): string {
  return `${kind}:${key}`;
}

export function guardKeyOf(workload: KubeObject): string {
  return guardKey(workload.kind, keyOf(workload));
}

export type Guarded = {
  /** The keys of those that are of concern now. In most clusters it is empty, and then nothing else is looked at. */
  readonly keys: ReadonlySet<string>;
  /** Undefined if it is gone or going. */
  get(key: string): Guardable | undefined;
};

/** Wakes a workload's key on every change while it is of concern, and once more when it ceases to be. */
export function watchGuarded(on: Triggers, isOfConcern: (workload: Guardable) => boolean): Guarded {
  const keys = new Set<string>();
  function track(current: Guardable | undefined, previous: Guardable | undefined): string[] {
    if (current && isOfConcern(current)) {
      keys.add(guardKeyOf(current));
      return [guardKeyOf(current)];
    }
    const workload = current ?? previous;
    return workload && keys.size > 0 && keys.delete(guardKeyOf(workload)) ? [guardKeyOf(workload)] : [];
  }
  const informers = new Map(GUARDABLE_TYPES.map((type) => [type.kind, on.related(type, track)]));
  return {
    keys,
    get(key) {
      const colon = key.indexOf(":");
      const workload = informers.get(key.slice(0, colon))?.get(key.slice(colon + 1));
      return workload && !isBeingDeleted(workload) ? workload : undefined;
    },
  };
}

/** Conflicts if anyone has changed the workload since the decision was made. */
export function rewrite(workload: Guardable, template: PodTemplateSpec, then?: FollowUps): Action[] {
  const changed: KubeObject = { ...workload, spec: { ...workload.spec, template } };
  return GUARDABLE_TYPES.filter(({ kind }) => kind === workload.kind).map((type) => update(type, changed, then));
}

import { type KubeObject, keyOf } from "../../api/object.ts";
import { Pods, type ResourceQuota, ResourceQuotas } from "../../api/types/core-v1.ts";
import { type Action, consult, recheck } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { podRequests } from "../../rules/pod-resources.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import { MeasuredResources } from "./measured.ts";
import { planUsage, resourcesMeasuredBy } from "./plan.ts";

/** How soon to look again for a resource that a quota names and the server does not have yet. */
const REDISCOVERY_MS = 10_000;

/** Pods report their status often, and hardly any report changes what they use. */
function isRoutineReport(current: KubeObject | undefined, previous: KubeObject | undefined): boolean {
  if (!Pods.is(current) || !Pods.is(previous)) return false;
  return (
    current.spec === previous.spec &&
    current.metadata.deletionTimestamp === previous.metadata.deletionTimestamp &&
    isPodFinished(current) === isPodFinished(previous) &&
    podRequests(current) === podRequests(previous)
  );
}

/** Admission only ever raises a quota's usage. This controller makes the first count, and lowers it. */
export const quotaController: Component = defineController<ResourceQuota>({
  name: "resourcequota-controller",
  setUp(on, context) {
    const quotas = on.primary(ResourceQuotas);
    const byResource = quotas.index(resourcesMeasuredBy);
    const measured = new MeasuredResources(context, (resource, current, previous) => {
      if (isRoutineReport(current, previous)) return;
      for (const quota of quotas.inNamespace((current ?? previous)?.metadata.namespace)) {
        if (resourcesMeasuredBy(quota).includes(resource)) on.enqueue(keyOf(quota));
      }
    });
    quotas.onChange((current, previous) => {
      if (previous && current?.spec !== previous.spec)
        measured.keepOnly((resource) => byResource.get(resource).length > 0);
    }, context.signal);

    function plan(quota: ResourceQuota, nowMs: number): Action[] {
      const resources = resourcesMeasuredBy(quota);
      const { namespace } = quota.metadata;
      const cached = measured.census(resources, namespace);
      if (cached.size === resources.length) return planUsage(quota, cached, nowMs);
      const watchThenPlan = async (): Promise<Action[]> => {
        await measured.watch(resources);
        const found = measured.census(resources, namespace);
        const retry = found.size < resources.length ? [recheck(nowMs + REDISCOVERY_MS)] : [];
        return [...retry, ...planUsage(quota, found, nowMs)];
      };
      return [consult(watchThenPlan)];
    }

    return { observe: (key) => quotas.get(key), plan };
  },
});

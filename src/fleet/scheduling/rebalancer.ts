import { bindingTypeIn } from "../../api/fleet/names.ts";
import {
  type Binding,
  type RebalancedWorkload,
  type TemplateRef,
  type WorkloadRebalancer,
  WorkloadRebalancers,
} from "../../api/fleet/work.ts";
import { formatTime, parseTimeMs } from "../../api/time.ts";
import { type Action, patch, recheck, remove, together, updateStatus } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { BINDINGS, watchBoth } from "../both-scopes.ts";
import { bindingKeyFor, templateKey } from "../templates/reference.ts";

type Observed = { readonly rebalancer: WorkloadRebalancer; bindingOf(workload: TemplateRef): Binding | undefined };

function planExpiry(rebalancer: WorkloadRebalancer, nowMs: number): Action[] {
  const ttlSeconds = rebalancer.spec.ttlSecondsAfterFinished;
  const finishedAtMs = parseTimeMs(rebalancer.status?.finishTime);
  if (ttlSeconds === undefined || finishedAtMs === undefined) return [];
  const expiresAtMs = finishedAtMs + ttlSeconds * 1000;
  if (nowMs < expiresAtMs) return [recheck(expiresAtMs)];
  const preconditions = { resourceVersion: rebalancer.metadata.resourceVersion };
  return [remove(WorkloadRebalancers, rebalancer, { preconditions })];
}

function plan({ rebalancer, bindingOf }: Observed, nowMs: number): Action[] {
  const { metadata, spec, status } = rebalancer;
  if (status?.finishTime && status.observedGeneration === metadata.generation) return planExpiry(rebalancer, nowMs);

  const done = status?.observedWorkloads?.filter(({ result }) => result === "Successful") ?? [];
  const results = new Map<string, RebalancedWorkload>(done.map((each) => [templateKey(each.workload), each]));
  const triggers: Action[] = [];
  for (const workload of spec.workloads) {
    if (results.has(templateKey(workload))) continue;
    const binding = bindingOf(workload);
    const missing = { workload, result: "Failed", reason: "ReferencedBindingNotFound" } as const;
    results.set(templateKey(workload), binding ? { workload, result: "Successful" } : missing);
    if (binding === undefined || (binding.spec.rescheduleTriggeredAt ?? "") >= (metadata.creationTimestamp ?? ""))
      continue;
    const body = { spec: { rescheduleTriggeredAt: metadata.creationTimestamp } };
    triggers.push(patch(bindingTypeIn(binding.metadata.namespace), binding.metadata, { type: "merge", body }));
  }
  const observedWorkloads = [...results].sort(([a], [b]) => a.localeCompare(b)).map(([, result]) => result);
  const finished = { observedWorkloads, observedGeneration: metadata.generation, finishTime: formatTime(nowMs) };
  return [together(triggers), updateStatus(WorkloadRebalancers, { ...rebalancer, status: finished })];
}

export const rebalancerController: Component = defineController<Observed>({
  name: "rebalancers",
  setUp(on) {
    const rebalancers = on.primary(WorkloadRebalancers);
    const bindings = watchBoth(on, BINDINGS, () => []);
    return {
      observe(name) {
        const rebalancer = rebalancers.get(name);
        return rebalancer && { rebalancer, bindingOf: (workload) => bindings.get(bindingKeyFor(workload)) };
      },
      plan,
    };
  },
});

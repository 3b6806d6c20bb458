import { formatSelector } from "../../api/labels.ts";
import { Quantity, toMillis } from "../../api/quantity.ts";
import type {
  MetricSpec,
  MetricStatus,
  MetricTarget,
  MetricValueStatus,
  ResourceMetricSource,
} from "../../api/types/autoscaling-v2.ts";
import { messageOf } from "../../environment/errors.ts";
import { isPodReady } from "../../rules/pod-status.ts";
import { count } from "../workloads/status.ts";
import type { Readings } from "./readings.ts";
import {
  estimateFromPods,
  isTolerable,
  type PodGoal,
  requestOf,
  type Situation,
  wholeReplicas,
} from "./replica-count.ts";

/** What one metric says about the number of replicas. */
export type Proposal =
  | { readonly type: "count"; readonly replicas: number; readonly label: string; readonly status: MetricStatus }
  | { readonly type: "failure"; readonly reason: string; readonly message: string };

/** `existingReplicas` is what the target has, which lags behind the `replicas` that it has been asked for. */
export type Subject = Situation & { readonly existingReplicas: number };

type Estimate = { readonly replicas: number; readonly current: MetricValueStatus };

export async function propose(metric: MetricSpec, readings: Readings, subject: Subject): Promise<Proposal> {
  try {
    return await measure(metric, readings, subject);
  } catch (error) {
    const message = `failed to get ${labelOf(metric)}: ${messageOf(error)}`;
    return { type: "failure", reason: `FailedGet${metric.type}Metric`, message };
  }
}

async function measure(spec: MetricSpec, readings: Readings, subject: Subject): Promise<Proposal> {
  const { type, resource, containerResource, pods, object, external } = spec;
  const proposal = (replicas: number, status: Omit<MetricStatus, "type">): Proposal => {
    return { type: "count", replicas, label: labelOf(spec), status: { type, ...status } };
  };
  if (resource) {
    const { replicas, current } = await fromResource(resource, undefined, readings, subject);
    return proposal(replicas, { resource: { name: resource.name, current } });
  }
  if (containerResource) {
    const { name, container } = containerResource;
    const { replicas, current } = await fromResource(containerResource, container, readings, subject);
    return proposal(replicas, { containerResource: { name, container, current } });
  }
  if (pods) {
    const samples = await readings.podMetric(pods.metric);
    const { replicas, averageMillis } = estimateFromPods(samples, averageGoal(pods.target), false, subject);
    return proposal(replicas, { pods: { metric: pods.metric, current: { averageValue: format(averageMillis) } } });
  }
  if (object) {
    const { replicas, current } = fromTotal(await readings.objectMetric(object), object.target, subject);
    return proposal(replicas, { object: { describedObject: object.describedObject, metric: object.metric, current } });
  }
  if (external === undefined) throw new Error(`unknown metric source type "${type}"`);
  const { replicas, current } = fromTotal(await readings.externalMetric(external.metric), external.target, subject);
  return proposal(replicas, { external: { metric: external.metric, current } });
}

async function fromResource(
  { name, target }: ResourceMetricSource,
  container: string | undefined,
  readings: Readings,
  subject: Subject,
): Promise<Estimate> {
  const percent = target.averageUtilization;
  const goal: PodGoal =
    percent === undefined
      ? averageGoal(target)
      : { type: "utilization", percent, requestOf: (pod) => requestOf(pod, name, container) };
  const samples = await readings.resourceUsage(name, container);
  const { replicas, averageMillis, utilization } = estimateFromPods(samples, goal, name === "cpu", subject);
  return { replicas, current: { averageValue: format(averageMillis), averageUtilization: utilization } };
}

function averageGoal({ averageValue }: MetricTarget): PodGoal {
  if (averageValue === undefined) throw new Error("the target has no averageValue");
  return { type: "average", millis: toMillis(averageValue) };
}

/** For one figure that describes all the pods together, such as the length of a queue. */
export function fromTotal(millis: number, { type, value, averageValue }: MetricTarget, subject: Subject): Estimate {
  if (averageValue !== undefined && (type === "AverageValue" || value === undefined)) {
    const needed = millis / toMillis(averageValue);
    const existing = Math.max(subject.existingReplicas, 1);
    const replicas = isTolerable(needed / existing, subject) ? subject.replicas : wholeReplicas(needed);
    return { replicas, current: { averageValue: format(Math.ceil(millis / existing)) } };
  }
  if (value === undefined) throw new Error("the target has neither a value nor an averageValue");
  if (subject.pods.length === 0) throw new Error("no pods returned by selector while calculating replica count");
  const ratio = millis / toMillis(value);
  const replicas = isTolerable(ratio, subject)
    ? subject.replicas
    : wholeReplicas(ratio * count(subject.pods, isPodReady));
  return { replicas, current: { value: format(millis) } };
}

function format(millis: number): string {
  return Quantity.fromMillis(millis).toString();
}

/** How Events and conditions name a metric. */
function labelOf({ resource, containerResource, pods, object, external }: MetricSpec): string {
  const source = resource ?? containerResource;
  if (source) {
    const kind = resource ? "resource" : "container resource";
    const isShare = source.target.averageUtilization !== undefined;
    return `${source.name} ${kind}${isShare ? " utilization (percentage of request)" : ""}`;
  }
  if (pods) return `pods metric ${pods.metric.name}`;
  if (object) return `${object.describedObject.kind} metric ${object.metric.name}`;
  return `external metric ${external?.metric.name}(${formatSelector(external?.metric.selector)})`;
}

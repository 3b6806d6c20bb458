import { parseDurationMs } from "../../api/duration.ts";
import { formatSelector } from "../../api/labels.ts";
import { toMillis } from "../../api/quantity.ts";
import { qualifiedName } from "../../api/resource-type.ts";
import { parseTimeMs } from "../../api/time.ts";
import type { MetricIdentifier, ObjectMetricSource } from "../../api/types/autoscaling-v2.ts";
import { isList, valueAt } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { messageOf } from "../../environment/errors.ts";
import { sum } from "../../rules/rollout.ts";
import type { ScaleTargets } from "../workloads/scale-targets.ts";

/** One pod's value, in thousandths, and when the period that it covers began. */
export type Sample = { readonly millis: number; readonly sinceMs?: number };
/** By pod name. */
export type Samples = ReadonlyMap<string, Sample>;

/** Asks the three metrics APIs about one autoscaler's pods. Every method throws if there is nothing to go by. */
export class Readings {
  readonly #client: Client;
  readonly #targets: ScaleTargets;
  readonly #namespace: string;
  readonly #podSelector: string;

  constructor(client: Client, targets: ScaleTargets, namespace: string, podSelector: string) {
    this.#client = client;
    this.#targets = targets;
    this.#namespace = namespace;
    this.#podSelector = podSelector;
  }

  /** Of whole pods, or of one container in each. A pod that is only partly measured is left out. */
  async resourceUsage(resource: string, container?: string): Promise<Samples> {
    const path = `/apis/metrics.k8s.io/v1beta1/namespaces/${this.#namespace}/pods`;
    const samples = new Map<string, Sample>();
    for (const item of await this.#items("resource", path, { labelSelector: this.#podSelector })) {
      const usages = listAt(item, "containers")
        .filter((each) => container === undefined || valueAt(each, ["name"]) === container)
        .map((each) => valueAt(each, ["usage", resource]));
      if (usages.length === 0 || usages.includes(undefined)) continue;
      const untilMs = parseTimeMs(textAt(item, "timestamp")) ?? 0;
      const sinceMs = untilMs - (parseDurationMs(textAt(item, "window")) ?? 0);
      samples.set(textAt(item, "metadata", "name"), { millis: sum(usages.map(millisOf)), sinceMs });
    }
    return samples;
  }

  async podMetric(metric: MetricIdentifier): Promise<Samples> {
    const items = await this.#custom(["namespaces", this.#namespace, "pods", "*"], metric, this.#podSelector);
    return new Map(items.map((item) => [textAt(item, "describedObject", "name"), { millis: valueOfItem(item) }]));
  }

  async objectMetric({ describedObject, metric }: ObjectMetricSource): Promise<number> {
    const resource = qualifiedName(await this.#targets.resourceOf(describedObject));
    // An autoscaler can read the metrics of its own namespace only, whichever one it names.
    const subject = resource === "namespaces" ? ["metrics"] : [resource, describedObject.name];
    const [item] = await this.#custom(["namespaces", this.#namespace, ...subject], metric, "");
    return valueOfItem(item);
  }

  /** The sum of all the series that match. */
  async externalMetric({ name, selector }: MetricIdentifier): Promise<number> {
    const path = `/apis/external.metrics.k8s.io/v1beta1/namespaces/${this.#namespace}/${encodeURIComponent(name)}`;
    return sum((await this.#items("external", path, { labelSelector: formatSelector(selector) })).map(valueOfItem));
  }

  /** Adapters serve v1beta1, v1beta2 or both. The fields that we read are the same in each. */
  async #custom(subject: string[], metric: MetricIdentifier, labelSelector: string): Promise<readonly unknown[]> {
    const group = await this.#get("custom", "/apis/custom.metrics.k8s.io");
    const segments = [textAt(group, "preferredVersion", "version"), ...subject, metric.name];
    const path = `/apis/custom.metrics.k8s.io/${segments.map(encodeURIComponent).join("/")}`;
    return this.#items("custom", path, { labelSelector, metricLabelSelector: formatSelector(metric.selector) });
  }

  async #items(api: string, path: string, parameters: Record<string, string>): Promise<readonly unknown[]> {
    const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""));
    const items = listAt(await this.#get(api, `${path}?${query}`), "items");
    if (items.length === 0) throw new Error(`no metrics returned from ${api} metrics API`);
    return items;
  }

  #get(api: string, path: string): Promise<unknown> {
    return this.#client.getJson(path).catch((cause: unknown) => {
      throw new Error(`unable to fetch metrics from ${api} metrics API: ${messageOf(cause)}`, { cause });
    });
  }
}

function listAt(value: unknown, field: string): readonly unknown[] {
  const list = valueAt(value, [field]);
  return isList(list) ? list : [];
}

function textAt(value: unknown, ...path: string[]): string {
  return String(valueAt(value, path) ?? "");
}

function millisOf(quantity: unknown): number {
  return toMillis(String(quantity));
}

function valueOfItem(item: unknown): number {
  return millisOf(valueAt(item, ["value"]));
}

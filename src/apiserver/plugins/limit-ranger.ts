import { forbidden } from "../../api/errors.ts";
import { isBeingDeleted, isKubeObject } from "../../api/object.ts";
import { Quantity } from "../../api/quantity.ts";
import {
  type Container,
  type LimitRange,
  type LimitRangeItem,
  LimitRanges,
  type PersistentVolumeClaim,
  PersistentVolumeClaims,
  type Pod,
  Pods,
  type ResourceRequirements,
} from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";
import { containerTotals } from "../kinds/pods/totals.ts";
import { editEach, withFields } from "../kinds/validation/defaulting.ts";
import { compareAmounts, type ResourceList, withMissingResources } from "../kinds/validation/resources.ts";

const RECORD = "kubernetes.io/limit-ranger";

/** Applies a namespace's LimitRanges: their defaults to containers, and their bounds to containers, pods and claims. */
export const limitRanger: AdmissionPlugin = {
  name: "LimitRanger",
  resources: ["pods", "persistentvolumeclaims"],
  mutate(admission) {
    const { object } = admission;
    return Pods.is(object) ? rangesFor(admission).reduce(withDefaultResources, object) : undefined;
  },
  validate(admission) {
    const { object, resource } = admission;
    for (const { spec } of rangesFor(admission)) {
      const problems = (spec.limits ?? []).flatMap((item) => {
        if (Pods.is(object)) return podProblems(item, object);
        return PersistentVolumeClaims.is(object) ? claimProblems(item, object) : [];
      });
      if (problems.length === 0 || !isKubeObject(object)) continue;
      const distinct = [...new Set(problems)];
      throw forbidden(
        resource.type,
        object.metadata.name,
        distinct.length === 1 ? distinct.join("") : `[${distinct.join(", ")}]`,
      );
    }
  },
};

/** A pod's resources change only by a resize, so its other updates pass, even under bounds that came later. */
function rangesFor({ server, namespace, operation, subresource, object, previous }: Admission): LimitRange[] {
  const isUpdateOfResources =
    operation === "UPDATE" && (Pods.is(object) ? subresource === "resize" : subresource === undefined);
  const isCreate = operation === "CREATE" && subresource === undefined;
  if (!(isCreate || isUpdateOfResources) || (previous && isBeingDeleted(previous))) return [];
  return server.reader.list(LimitRanges, namespace);
}

function withDefaultResources(pod: Pod, range: LimitRange): Pod {
  const items = range.spec.limits?.filter(({ type }) => type === "Container") ?? [];
  const merged = (field: "default" | "defaultRequest"): ResourceList =>
    Object.fromEntries(items.flatMap((item) => Object.entries(item[field] ?? {})));
  const defaults = { requests: merged("defaultRequest"), limits: merged("default") };
  const notes: string[] = [];
  const complete = (container: Container, role: string): Container => {
    const { resources = {} } = container;
    for (const [side, word] of [
      ["requests", "request"],
      ["limits", "limit"],
    ] as const) {
      const missing = Object.keys(defaults[side]).filter((name) => own(resources[side], name) === undefined);
      if (missing.length > 0) notes.push(`${missing.sort().join(", ")} ${word} for ${role} ${container.name}`);
    }
    const requests = withMissingResources(resources.requests, defaults.requests);
    const limits = withMissingResources(resources.limits, defaults.limits);
    return withFields(container, { resources: withFields(resources, { requests, limits }) });
  };
  const containers = editEach(pod.spec.containers, (container) => complete(container, "container"));
  const initContainers = editEach(pod.spec.initContainers, (container) => complete(container, "init container"));
  if (notes.length === 0) return pod;
  const annotations = { ...pod.metadata.annotations, [RECORD]: `LimitRanger plugin set: ${notes.join("; ")}` };
  return {
    ...pod,
    metadata: { ...pod.metadata, annotations },
    spec: withFields(pod.spec, { containers, initContainers }),
  };
}

function podProblems(item: LimitRangeItem, { spec }: Pod): string[] {
  if (item.type === "Container") {
    return [...spec.containers, ...(spec.initContainers ?? [])].flatMap(({ resources = {} }) =>
      boundProblems(item, resources),
    );
  }
  if (item.type !== "Pod") return [];
  const total = (side: "requests" | "limits"): ResourceList => ({
    ...Object.fromEntries([...containerTotals(spec, side)].map(([name, amount]) => [name, amount.toString()])),
    ...spec.resources?.[side],
  });
  return boundProblems(item, { requests: total("requests"), limits: total("limits") });
}

/** A claim's limits mean nothing, so both bounds apply to its request. */
function claimProblems(item: LimitRangeItem, { spec }: PersistentVolumeClaim): string[] {
  if (item.type !== "PersistentVolumeClaim") return [];
  const requests = spec.resources?.requests;
  return [...checkBounds(item, "min", { request: requests }), ...checkBounds(item, "max", { request: requests })];
}

function boundProblems(item: LimitRangeItem, { requests, limits }: ResourceRequirements): string[] {
  return [
    ...checkBounds(item, "min", { request: requests, limit: limits }),
    ...checkBounds(item, "max", { limit: limits, request: requests }),
    ...Object.entries(item.maxLimitRequestRatio ?? {}).flatMap(([name, max]) => {
      const problem = ratioProblem(own(requests, name), own(limits, name), max);
      return problem === undefined
        ? []
        : [`${name} max limit to request ratio per ${item.type} is ${max}, but ${problem}`];
    }),
  ];
}

/** Every amount must be within the bound, and the first of `sides` must be stated. */
function checkBounds(
  item: LimitRangeItem,
  end: "min" | "max",
  sides: Readonly<Record<string, ResourceList | undefined>>,
): string[] {
  const outside = end === "min" ? -1 : 1;
  return Object.entries(item[end] ?? {}).flatMap(([name, bound]) => {
    const rule = `${end === "min" ? "minimum" : "maximum"} ${name} usage per ${item.type} is ${bound}`;
    for (const [index, [side, list]] of Object.entries(sides).entries()) {
      const amount = own(list, name);
      if (amount === undefined && index === 0) return [`${rule}.  No ${side} is specified`];
      if (amount !== undefined && compareAmounts(amount, bound) === outside)
        return [`${rule}, but ${side} is ${amount}`];
    }
    return [];
  });
}

function ratioProblem(requestText: string | undefined, limitText: string | undefined, max: string): string | undefined {
  const request = Quantity.parse(requestText ?? "0");
  const limit = Quantity.parse(limitText ?? "0");
  if (request.isZero()) return "no request is specified or request is 0";
  if (limit.isZero()) return "no limit is specified or limit is 0";
  const ratio = limit.toNumber() / request.toNumber();
  return limit.compare(request.multiply(Quantity.parse(max).toNumber())) > 0
    ? `provided ratio is ${ratio.toFixed(6)}`
    : undefined;
}

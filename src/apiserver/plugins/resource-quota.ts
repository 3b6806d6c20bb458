import { type ApiError, forbidden } from "../../api/errors.ts";
import { isKubeObject, type KubeObject } from "../../api/object.ts";
import { Quantity } from "../../api/quantity.ts";
import { qualifiedName } from "../../api/resource-type.ts";
import { type Pod, Pods, type ResourceQuota, ResourceQuotas } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { isInScope } from "../../rules/quota-scopes.ts";
import { resourceMeasuredBy, usageOf } from "../../rules/quota-usage.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";
import type { Transaction } from "../context.ts";

/** What one write would add to one entry of a quota. */
type Charge = {
  readonly name: string;
  readonly requested: Quantity;
  readonly used: Quantity;
  readonly limited: Quantity;
};

/** Under a quota of these, a container that did not state its amount would run for free. */
const MUST_BE_STATED = /^(?:(requests|limits)\.)?(cpu|memory)$/;

function unstatedAmounts({ spec }: Pod, names: readonly string[]): string[] {
  if (spec.resources?.requests || spec.resources?.limits) return [];
  const containers = [...spec.containers, ...(spec.initContainers ?? [])];
  return names.flatMap((name) => {
    const [, side, resource] = MUST_BE_STATED.exec(name) ?? [];
    if (resource === undefined) return [];
    const silent = containers.filter(
      ({ resources }) => !own(side === "limits" ? resources?.limits : resources?.requests, resource),
    );
    return silent.length === 0
      ? []
      : `${name} for: ${silent
          .map((container) => container.name)
          .sort()
          .join(",")}`;
  });
}

/** Only increases are charged. What is given back is left to the controller, which sees what really happened. */
function chargesFor(
  quota: ResourceQuota,
  names: readonly string[],
  object: KubeObject,
  admission: Admission,
): Charge[] {
  const { resource, previous, server } = admission;
  const nowMs = server.clock.nowMs();
  const after = usageOf(resource.type, [object], nowMs);
  const before = usageOf(resource.type, previous && isInScope(quota, previous) ? [previous] : [], nowMs);
  return names
    .map((name) => ({
      name,
      requested: (after.get(name) ?? Quantity.ZERO).subtract(before.get(name) ?? Quantity.ZERO),
      used: Quantity.parse(own(quota.status?.used, name) ?? "0"),
      limited: Quantity.parse(own(quota.status?.hard, name) ?? "0"),
    }))
    .filter(({ requested }) => requested.sign() > 0);
}

function describeExcess(exceeded: readonly Charge[]): string {
  return (["requested", "used", "limited"] as const)
    .map((part) => `${part}: ${exceeded.map((charge) => `${charge.name}=${charge[part]}`).join(",")}`)
    .join(", ");
}

function charge(quota: ResourceQuota, object: KubeObject, admission: Admission, transaction: Transaction): void {
  const { type } = admission.resource;
  const { hard = {}, used } = quota.status ?? {};
  const names = Object.keys(hard)
    .filter((name) => resourceMeasuredBy(name) === qualifiedName(type))
    .sort();
  if (names.length === 0 || !isInScope(quota, object)) return;
  const charges = chargesFor(quota, names, object, admission);
  if (charges.length === 0 && admission.previous) return;

  const quotaName = quota.metadata.name;
  const refusal = (why: string): ApiError => forbidden(type, object.metadata.name, why);
  const unstated = Pods.is(object) ? unstatedAmounts(object, names) : [];
  if (unstated.length > 0) throw refusal(`failed quota: ${quotaName}: must specify ${unstated.join("; ")}`);
  if (names.some((name) => own(used, name) === undefined)) {
    throw refusal(`status unknown for quota: ${quotaName}, resources: ${names.join(",")}`);
  }
  const exceeded = charges.filter((each) => each.used.add(each.requested).compare(each.limited) > 0);
  if (exceeded.length > 0) throw refusal(`exceeded quota: ${quotaName}, ${describeExcess(exceeded)}`);
  if (charges.length === 0) return;

  const totals = Object.fromEntries(charges.map((each) => [each.name, each.used.add(each.requested).toString()]));
  transaction.put(ResourceQuotas, { ...quota, status: { hard, used: { ...used, ...totals } } });
}

function canRaiseUsage({ operation, resource, subresource }: Admission): boolean {
  if (!resource.type.namespaced || (operation !== "CREATE" && operation !== "UPDATE")) return false;
  const isClaimStatus = subresource === "status" && qualifiedName(resource.type) === "persistentvolumeclaims";
  return subresource === undefined || subresource === "resize" || isClaimStatus;
}

/** Usage is raised in the same write as the object that causes it, so writers that race cannot overdraw a quota. */
export const resourceQuota: AdmissionPlugin = {
  name: "ResourceQuota",
  commit(admission, transaction) {
    const { object, namespace, server } = admission;
    if (!canRaiseUsage(admission) || !isKubeObject(object)) return;
    for (const { metadata } of server.reader.list(ResourceQuotas, namespace)) {
      const isItself = ResourceQuotas.is(object) && object.metadata.name === metadata.name;
      const quota = isItself ? undefined : transaction.peek(ResourceQuotas, metadata);
      if (quota) charge(quota, object, admission, transaction);
    }
  },
};

import type { KubeObject } from "../../api/object.ts";
import { Quantity } from "../../api/quantity.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { type ResourceQuota, type ResourceQuotaStatus, ResourceQuotas } from "../../api/types/core-v1.ts";
import { deepEqual, own } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { type Action, consult, recheck, updateStatus } from "../../reconcile/actions.ts";
import { isInScope } from "../../rules/quota-scopes.ts";
import { chargedUntilMs, resourceMeasuredBy, usageOf } from "../../rules/quota-usage.ts";

/** The objects of one resource in a quota's namespace. */
export type Census = { readonly type: ResourceType<KubeObject>; readonly objects: readonly KubeObject[] };

export function resourcesMeasuredBy({ spec }: ResourceQuota): string[] {
  return [...new Set(Object.keys(spec.hard ?? {}).flatMap((name) => resourceMeasuredBy(name) ?? []))];
}

/** An entry whose resource cannot be counted keeps its last figure, or has none, which makes admission refuse. */
function statusOf(quota: ResourceQuota, counted: ReadonlyMap<string, Census>, nowMs: number): ResourceQuotaStatus {
  const { hard } = quota.spec;
  const usages = new Map(
    [...counted].map(([resource, { type, objects }]) => [
      resource,
      usageOf(
        type,
        objects.filter((object) => isInScope(quota, object)),
        nowMs,
      ),
    ]),
  );
  const used = Object.keys(hard ?? {}).flatMap((name) => {
    const last = own(quota.status?.used, name);
    const usage = usages.get(resourceMeasuredBy(name) ?? "");
    if (usage === undefined) return last === undefined ? [] : [[name, last]];
    const total = usage.get(name) ?? Quantity.ZERO;
    // The same amount can be written in several ways, depending on the order in which it was added up.
    return [[name, last !== undefined && Quantity.parse(last).compare(total) === 0 ? last : total.toString()]];
  });
  return { hard, used: used.length > 0 ? Object.fromEntries(used) : undefined };
}

function isCurrent(quota: ResourceQuota, status: ResourceQuotaStatus): boolean {
  return deepEqual(quota.status ?? {}, status);
}

/**
 * The caches may lack an object that admission has already charged for, and writing their count would give its share
 * away. A list that is read after the quota holds all that the quota was charged for, and a later charge makes the
 * write conflict.
 */
async function recount(
  quota: ResourceQuota,
  cached: ReadonlyMap<string, Census>,
  client: Client,
  nowMs: number,
): Promise<Action[]> {
  const counted = new Map<string, Census>();
  for (const [resource, { type }] of cached) {
    const { items } = await client.list(type, { namespace: quota.metadata.namespace });
    counted.set(resource, { type, objects: items });
  }
  const status = statusOf(quota, counted, nowMs);
  return isCurrent(quota, status) ? [] : [updateStatus(ResourceQuotas, { ...quota, status })];
}

export function planUsage(quota: ResourceQuota, cached: ReadonlyMap<string, Census>, nowMs: number): Action[] {
  const expiries = (cached.get("pods")?.objects ?? []).map(chargedUntilMs).filter((atMs) => atMs > nowMs);
  const nextExpiryMs = expiries.reduce((earliest, atMs) => Math.min(earliest, atMs), Number.POSITIVE_INFINITY);
  return [
    ...(Number.isFinite(nextExpiryMs) ? [recheck(nextExpiryMs)] : []),
    ...(isCurrent(quota, statusOf(quota, cached, nowMs))
      ? []
      : [consult((client) => recount(quota, cached, client, nowMs))]),
  ];
}

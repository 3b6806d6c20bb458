import { containsIp, expectCidr, parseIp } from "../../api/ip.ts";
import { isBeingDeleted, keyOf, withMetadata } from "../../api/object.ts";
import { formatTime, parseTimeMs } from "../../api/time.ts";
import { type IPAddress, IPAddresses, type ServiceCIDR, ServiceCIDRs } from "../../api/types/networking-v1.ts";
import { type Action, recheck, update, updateStatus } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";

type Observed = { readonly range: ServiceCIDR; readonly isNeeded: boolean };
type Readiness = { readonly status: string; readonly reason: string; readonly message: string };

const FINALIZER = "networking.k8s.io/service-cidr-finalizer";
/** Time for every API server to stop allocating from a deleted range, and for its last addresses to be seen here. */
const DELETION_DELAY_MS = 10_000;

const READY: Readiness = { status: "True", reason: "", message: "Kubernetes Service CIDR is ready" };
const STILL_USED: Readiness = {
  status: "False",
  reason: "Terminating",
  message: "Services still have addresses in this range",
};

function covers({ spec }: ServiceCIDR, { metadata }: IPAddress): boolean {
  const ip = parseIp(metadata.name);
  return ip !== undefined && (spec.cidrs ?? []).some((cidr) => containsIp(expectCidr(cidr), ip));
}

function report(range: ServiceCIDR, readiness: Readiness, nowMs: number): Action[] {
  const { conditions = [] } = range.status ?? {};
  if (conditions.some(({ type, status }) => type === "Ready" && status === readiness.status)) return [];
  const others = conditions.filter(({ type }) => type !== "Ready");
  const ready = { type: "Ready", lastTransitionTime: formatTime(nowMs), ...readiness };
  return [updateStatus(ServiceCIDRs, { ...range, status: { conditions: [...others, ready] } })];
}

function plan({ range, isNeeded }: Observed, nowMs: number): Action[] {
  const { finalizers = [], deletionTimestamp } = range.metadata;
  const isProtected = finalizers.includes(FINALIZER);
  const deletedAtMs = parseTimeMs(deletionTimestamp);
  if (deletedAtMs === undefined) {
    if (isProtected) return report(range, READY, nowMs);
    return [update(ServiceCIDRs, withMetadata(range, { finalizers: [...finalizers, FINALIZER] }))];
  }
  if (!isProtected) return [];
  if (isNeeded) return report(range, STILL_USED, nowMs);
  if (nowMs < deletedAtMs + DELETION_DELAY_MS) return [recheck(deletedAtMs + DELETION_DELAY_MS)];
  return [update(ServiceCIDRs, withMetadata(range, { finalizers: finalizers.filter((name) => name !== FINALIZER) }))];
}

/** Marks a ServiceCIDR ready, and keeps a deleted one for as long as it is the only range of some Service's address. */
export const serviceCidrController: Component = defineController<Observed>({
  name: "service-cidrs-controller",
  setUp(on) {
    const ranges = on.primary(ServiceCIDRs);
    const deletedKeys = (): string[] => ranges.list().filter(isBeingDeleted).map(keyOf);
    on.related(ServiceCIDRs, deletedKeys);
    const addresses = on.related(IPAddresses, deletedKeys);

    function isNeeded(range: ServiceCIDR): boolean {
      const remaining = ranges.list().filter((other) => !isBeingDeleted(other));
      return addresses
        .list()
        .filter(({ metadata }) => metadata.labels?.["ipaddress.kubernetes.io/managed-by"] === "ipallocator.k8s.io")
        .some((address) => covers(range, address) && !remaining.some((other) => covers(other, address)));
    }

    return {
      observe(key) {
        const range = ranges.get(key);
        return range && { range, isNeeded: isBeingDeleted(range) && isNeeded(range) };
      },
      plan,
    };
  },
});

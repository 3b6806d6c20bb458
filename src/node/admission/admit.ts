import type { Node, Pod } from "../../api/types/core-v1.ts";
import {
  allocatableOf,
  fitsHostPorts,
  fitsNodeAffinity,
  fitsTaints,
  hostPortsOf,
  loadOf,
  type Shortage,
  shortagesOf,
  type Verdict,
} from "../../rules/fit.ts";
import { isExtendedResource, specRequests } from "../../rules/pod-resources.ts";
import type { Rejection } from "../node-view.ts";
import { chooseVictims, isCritical, isStatic } from "./preemption.ts";

/** A pod, and the node and pods that it would join. */
export type Arrival = { readonly pod: Pod; readonly node: Node; readonly others: readonly Pod[] };
export type Admitter = (pod: Pod, arrival: Arrival) => Rejection | undefined;
export type Decision = { readonly rejection: Rejection } | { readonly victims: readonly Pod[] };

/** Those that affect one pod alone, and so need no administrator's leave. */
const SAFE_SYSCTLS = new Set([
  "kernel.shm_rmid_forced",
  "net.ipv4.ip_local_port_range",
  "net.ipv4.ip_local_reserved_ports",
  "net.ipv4.ip_unprivileged_port_start",
  "net.ipv4.ping_group_range",
  "net.ipv4.tcp_fin_timeout",
  "net.ipv4.tcp_keepalive_intvl",
  "net.ipv4.tcp_keepalive_probes",
  "net.ipv4.tcp_keepalive_time",
  "net.ipv4.tcp_rmem",
  "net.ipv4.tcp_syncookies",
  "net.ipv4.tcp_wmem",
]);

function unless(verdict: Verdict, reason: string, text?: string): Rejection | undefined {
  return verdict.fits ? undefined : { reason, message: `Predicate ${reason} failed: ${text ?? verdict.reason}` };
}

const operatingSystem: Admitter = ({ spec }, { node }) => {
  if (spec.os === undefined || spec.os.name === node.metadata.labels?.["kubernetes.io/os"]) return undefined;
  const message = "Failed to admit pod as the OS field doesn't match node OS";
  return { reason: "PodOSNotSupported", message };
};

const sysctls: Admitter = ({ spec }) => {
  const unsafe = spec.securityContext?.sysctls?.find(({ name }) => !SAFE_SYSCTLS.has(name.replaceAll("/", ".")));
  return unsafe && { reason: "SysctlForbidden", message: `forbidden sysctl: "${unsafe.name}" not allowlisted` };
};

const affinity: Admitter = ({ spec }, { node }) => unless(fitsNodeAffinity(spec, node), "NodeAffinity");

const hostPorts: Admitter = ({ spec }, { others }) => {
  const wanted = hostPortsOf(spec);
  if (wanted.length === 0) return undefined;
  const inUse = others.flatMap((other) => hostPortsOf(other.spec));
  return unless(fitsHostPorts(wanted, inUse), "NodePorts");
};

/** NoSchedule speaks to the scheduler alone, and a static pod has nowhere else to go. */
const taints: Admitter = (pod, { node }) => {
  if (isStatic(pod)) return undefined;
  const text = "node(s) had taints that the pod didn't tolerate";
  return unless(fitsTaints(pod.spec, node, ["NoExecute"]), "TaintToleration", text);
};

const ADMITTERS = [operatingSystem, sysctls, affinity, hostPorts, taints];

/**
 * Decides whether a pod may run. Room is looked at last, so that pods are preempted only for one that nothing else
 * keeps out. The network is not looked at: a pod that needs it waits for it.
 */
export function admit(arrival: Arrival, extraAdmitters: readonly Admitter[] = []): Decision {
  const { pod, others } = arrival;
  for (const admitter of [...ADMITTERS, ...extraAdmitters]) {
    const rejection = admitter(pod, arrival);
    if (rejection) return { rejection };
  }
  const shortages = shortagesAt(arrival);
  const [first] = shortages;
  if (first === undefined) return { victims: [] };
  if (!isCritical(pod)) return { rejection: { reason: `OutOf${first.resource}`, message: describe(first) } };
  const victims = chooseVictims(pod, others, shortages);
  if (victims) return { victims };
  const message = `${describe(first)}, and no set of running pods could be preempted to make room`;
  return { rejection: { reason: "UnexpectedAdmissionError", message } };
}

/** Why a running pod cannot have its new size: not now (`Deferred`), or not on this node (`Infeasible`). */
export function resizeObstacle(arrival: Arrival): Rejection | undefined {
  const shortages = shortagesAt(arrival);
  const beyond = shortages.find(({ requested, capacity }) => requested > capacity);
  if (beyond) {
    const { resource, requested, capacity } = beyond;
    const message = `Node didn't have enough capacity: ${resource}, requested: ${requested}, capacity: ${capacity}`;
    return { reason: "Infeasible", message };
  }
  return shortages[0] && { reason: "Deferred", message: describe(shortages[0]) };
}

function shortagesAt({ pod, node, others }: Arrival): Shortage[] {
  const allocatable = allocatableOf(node);
  // An extended resource that the node has never heard of belongs to the cluster, and is not the node's to refuse.
  const isCounted = ({ resource }: Shortage): boolean =>
    !isExtendedResource(resource) || node.status?.allocatable?.[resource] !== undefined;
  return shortagesOf(specRequests(pod.spec), allocatable, loadOf(others)).filter(isCounted);
}

function describe({ resource, requested, used, capacity }: Shortage): string {
  return `Node didn't have enough resource: ${resource}, requested: ${requested}, used: ${used}, capacity: ${capacity}`;
}

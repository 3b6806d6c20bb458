import { formatTime } from "../../api/time.ts";
import type { ContainerStatus, Pod, PodCondition, PodStatus } from "../../api/types/core-v1.ts";
import { findCondition } from "../../rules/conditions.ts";
import { qosClassOf } from "../../rules/pod-resources.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import { containerStatusOf } from "./container-status.ts";
import { awaitedInitSlot, hasDoneItsPart, hasEnded, needsResize } from "./progress.ts";
import { isInitSlot, type PodState, type Slot } from "./state.ts";

export type StatusSetting = {
  /** The pod as the API has it. What others wrote in its status is kept, and so are times that have not moved. */
  readonly published: Pod;
  readonly nodeAddress: string;
  /** Of container IDs. */
  readonly scheme: string;
  readonly nowMs: number;
};

type Finding = Pick<PodCondition, "type" | "status" | "reason" | "message">;

const RESIZE_CONDITIONS = ["PodResizePending", "PodResizeInProgress"];

export function podStatusOf(state: PodState, setting: StatusSetting): PodStatus {
  const { published, nodeAddress, scheme } = setting;
  const { pod, slots, failure } = state;
  const before = published.status;
  const phase = phaseOf(state, published);
  const common: PodStatus = {
    ...before,
    observedGeneration: published.metadata.generation,
    phase,
    reason: failure?.reason ?? before?.reason,
    message: failure?.message ?? before?.message,
    startTime: before?.startTime ?? formatTime(state.startTimeMs),
    qosClass: before?.qosClass ?? qosClassOf(pod),
  };
  if (failure?.isRejection) return common;

  const statuses = new Map(slots.map((slot) => [slot, containerStatusOf(slot, state, scheme)]));
  const statusesOf = (isWanted: (slot: Slot) => boolean): ContainerStatus[] | undefined => {
    const wanted = slots.filter(isWanted).flatMap((slot) => statuses.get(slot) ?? []);
    return wanted.length > 0 ? wanted : undefined;
  };
  const addresses = pod.spec.hostNetwork ? [nodeAddress] : state.addresses;
  const needReady = statusesOf((slot) => slot.role === "app" || slot.role === "sidecar") ?? [];
  return {
    ...common,
    conditions: mergeConditions(findingsOf(state, phase, needReady, published), setting),
    hostIP: nodeAddress,
    hostIPs: [{ ip: nodeAddress }],
    podIP: addresses[0],
    podIPs: addresses.length > 0 ? addresses.map((ip) => ({ ip })) : undefined,
    initContainerStatuses: statusesOf(isInitSlot),
    containerStatuses: statusesOf((slot) => slot.role === "app")?.sort((a, b) => (a.name < b.name ? -1 : 1)),
    ephemeralContainerStatuses: statusesOf((slot) => slot.role === "ephemeral"),
  };
}

/** A final phase is reported only once every container has stopped, since others then take the pod's place. */
function phaseOf(state: PodState, published: Pod): string {
  if (isPodFinished(published) && published.status?.phase) return published.status.phase;
  const apps = state.slots.filter((slot) => slot.role === "app");
  if (hasEnded(state)) {
    return !state.failure && apps.every((slot) => slot.current?.exitCode === 0) ? "Succeeded" : "Failed";
  }
  const isHeldByHook = (slot: Slot): boolean =>
    slot.isStarting && slot.current?.attempt === 0 && slot.spec.lifecycle?.postStart !== undefined;
  return apps.every((slot) => slot.current !== undefined && !isHeldByHook(slot)) ? "Running" : "Pending";
}

function findingsOf(state: PodState, phase: string, needReady: readonly ContainerStatus[], published: Pod): Finding[] {
  const { failure, resizePending, sandbox, setback, slots } = state;
  const containersReady = containersReadyOf(phase, needReady);
  const hasSandbox = sandbox?.isReady === true && !hasEnded(state);
  const findings: Finding[] = [
    { type: "PodReadyToStartContainers", status: hasSandbox ? "True" : "False" },
    initializedOf(state, phase),
    containersReady.status === "True" ? gatesOf(published) : { ...containersReady, type: "Ready" },
    containersReady,
    { type: "PodScheduled", status: "True" },
  ];
  if (failure?.disruption) {
    const message = failure.disruption;
    findings.push({ type: "DisruptionTarget", status: "True", reason: "TerminationByKubelet", message });
  }
  if (resizePending) findings.push({ type: "PodResizePending", status: "True", ...resizePending });
  if (hasSandbox && slots.some(needsResize)) {
    const problem = setback && { reason: "Error", message: setback.message };
    findings.push({ type: "PodResizeInProgress", status: "True", ...problem });
  }
  return findings;
}

function initializedOf(state: PodState, phase: string): Finding {
  const type = "Initialized";
  if (phase === "Succeeded") return { type, status: "True", reason: "PodCompleted" };
  const hasAppRun = state.slots.some((slot) => slot.role === "app" && slot.current !== undefined);
  if (hasAppRun || awaitedInitSlot(state) === undefined) return { type, status: "True" };
  const names = state.slots.filter((slot) => isInitSlot(slot) && !hasDoneItsPart(slot, state)).map(nameOf);
  const message = `containers with incomplete status: [${names.join(" ")}]`;
  return { type, status: "False", reason: "ContainersNotInitialized", message };
}

function nameOf({ spec }: Slot): string {
  return spec.name;
}

function containersReadyOf(phase: string, needReady: readonly ContainerStatus[]): Finding {
  const type = "ContainersReady";
  if (phase === "Succeeded") return { type, status: "False", reason: "PodCompleted" };
  if (phase === "Failed") return { type, status: "False", reason: "PodFailed" };
  const names = needReady.filter(({ ready }) => !ready).map(({ name }) => name);
  if (names.length === 0) return { type, status: "True" };
  const message = `containers with unready status: [${names.join(" ")}]`;
  return { type, status: "False", reason: "ContainersNotReady", message };
}

function gatesOf({ spec, status }: Pod): Finding {
  const problems = (spec.readinessGates ?? []).flatMap(({ conditionType }) => {
    const found = findCondition(status?.conditions, conditionType)?.status;
    if (found === undefined) return `corresponding condition of pod readiness gate "${conditionType}" does not exist.`;
    return found === "True" ? [] : `the status of pod readiness gate "${conditionType}" is not "True", but ${found}`;
  });
  if (problems.length === 0) return { type: "Ready", status: "True" };
  return { type: "Ready", status: "False", reason: "ReadinessGatesNotReady", message: problems.join(", ") };
}

function mergeConditions(findings: readonly Finding[], { published, nowMs }: StatusSetting): PodCondition[] {
  const before = published.status?.conditions ?? [];
  const others = before.filter(({ type }) => !RESIZE_CONDITIONS.includes(type) && !findCondition(findings, type));
  const observedGeneration = published.metadata.generation;
  const now = formatTime(nowMs);
  const ours = findings.map((finding): PodCondition => {
    const old = findCondition(before, finding.type);
    const lastTransitionTime = (old?.status === finding.status && old.lastTransitionTime) || now;
    return { ...finding, observedGeneration, lastProbeTime: null, lastTransitionTime };
  });
  return [...others, ...ours];
}

import type { Container, EphemeralContainer, Pod, PodSpec, ResourceRequirements } from "../../api/types/core-v1.ts";
import { isSidecar } from "../../rules/pod-resources.ts";
import type { Rejection } from "../node-view.ts";
import type { Health } from "../probes/health.ts";
import type { RuntimeContainer, Sandbox } from "../runtimes/runtime.ts";

export type Role = "init" | "sidecar" | "app" | "ephemeral";

/** Why a container is stopped, which decides whether it comes back. */
export type StopCause = "pod" | "failure" | "change";

/** A stop has two stages: the preStop hook, then the signal. */
export type Stopping = {
  readonly cause: StopCause;
  readonly deadlineMs: number;
  readonly isHookDone: boolean;
  /** The deadline that the runtime was given with the signal. */
  readonly signalledForMs?: number;
};

/** A failed attempt at something that will be tried again. */
export type Setback = {
  readonly reason: string;
  readonly message: string;
  readonly failures: number;
  readonly retryAtMs: number;
};

/** One container of the pod's spec, and its runs. */
export type Slot = {
  readonly role: Role;
  /** With the resources that the node has granted, which a pending resize has not changed yet. */
  spec: EphemeralContainer;
  current: RuntimeContainer | undefined;
  previous: RuntimeContainer | undefined;
  /** The resources that the runtime has for the current run. */
  applied: ResourceRequirements | undefined;
  health: Health;
  /** From the pull until the postStart hook has finished. */
  isStarting: boolean;
  setback?: Setback;
  pullBackOff?: { readonly failures: number; readonly untilMs: number };
  // These three describe the current run, and are cleared for the next.
  stopping?: Stopping;
  mustReplace?: { readonly cause: StopCause; readonly message: string };
  isBackOffReported?: boolean;
};

/** The node's own decision to end a pod, which then fails. */
export type Failure = Rejection & {
  readonly graceSeconds?: number;
  /** The message of the DisruptionTarget condition, if the pod is not to blame. */
  readonly disruption?: string;
  /** It was never admitted, so its containers have nothing to report. */
  readonly isRejection?: boolean;
};

/** All that the agent knows about one pod. Only its worker changes it. */
export type PodState = {
  pod: Pod;
  readonly startTimeMs: number;
  /** Init containers and sidecars in their order, then the app's, then ephemeral ones. */
  slots: readonly Slot[];
  sandbox: Sandbox | undefined;
  /** Kept after the sandbox has stopped, for the status. */
  addresses: readonly string[];
  /** The step in hand that concerns the pod as a whole. */
  isBusy: boolean;
  setback?: Setback;
  /** Other pods must stop before this one starts. */
  isHeld?: boolean;
  isNetworkWaitReported?: boolean;
  failure?: Failure;
  resizePending?: Rejection;
  /** When containers that are still running get killed. Set once the pod is ending. */
  stopByMs?: number;
  /** Its sandbox is stopped and its volumes are gone. */
  isReleased?: boolean;
  /** It is no longer in the API, or its static file has gone. */
  isGone?: boolean;
};

export function rolesOf(spec: PodSpec): [Container, Role][] {
  const { initContainers = [], containers, ephemeralContainers = [] } = spec;
  return [
    ...initContainers.map((container): [Container, Role] => [container, isSidecar(container) ? "sidecar" : "init"]),
    ...containers.map((container): [Container, Role] => [container, "app"]),
    ...ephemeralContainers.map((container): [Container, Role] => [container, "ephemeral"]),
  ];
}

export function isRunning(slot: Slot): boolean {
  return slot.current?.state === "running";
}

export function isInitSlot({ role }: Slot): boolean {
  return role === "init" || role === "sidecar";
}

export function uidOf({ pod }: PodState): string {
  return pod.metadata.uid;
}

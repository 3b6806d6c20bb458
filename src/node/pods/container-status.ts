import { formatDuration } from "../../api/duration.ts";
import { formatTime } from "../../api/time.ts";
import type {
  ContainerState,
  ContainerStateWaiting,
  ContainerStatus,
  Pod,
  VolumeMount,
  VolumeMountStatus,
} from "../../api/types/core-v1.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";
import { awaitedInitSlot, hasEnded, isEnding } from "./progress.ts";
import { restartDelayMs, willRestart } from "./restarts.ts";
import { isInitSlot, isRunning, type PodState, type Slot } from "./state.ts";

/** How a container is reported when there is no record of how it ended. */
export const UNKNOWN_END = {
  exitCode: 137,
  reason: "ContainerStatusUnknown",
  message: "The container could not be located when the pod was terminated",
} as const;

const NO_STATE: ContainerState = {};

/** `name_namespace(uid)`, as messages name a pod. */
export function describePod({ metadata }: Pod): string {
  return `${metadata.name}_${metadata.namespace}(${metadata.uid})`;
}

export function containerStatusOf(slot: Slot, state: PodState, scheme: string): ContainerStatus {
  const { spec, current, previous, health, role } = slot;
  const waiting = waitingOf(slot, state);
  const isUp = isRunning(slot) && waiting === undefined;
  const hasCompleted = role === "init" && current?.exitCode === 0;
  const lastRun = waiting && current?.state === "exited" ? current : previous;
  return {
    name: spec.name,
    state: waiting ? { waiting } : stateOf(current, scheme),
    lastState: lastRun?.state === "exited" ? stateOf(lastRun, scheme) : NO_STATE,
    ready: hasCompleted || (isUp && health.isReady && (role === "app" || role === "sidecar")),
    started: role === "ephemeral" ? undefined : isUp && health.isStarted,
    restartCount: current?.attempt ?? 0,
    image: current?.imageName || (spec.image ?? ""),
    imageID: current?.imageRef ?? "",
    containerID: current && containerIdOf(current, scheme),
    allocatedResources: spec.resources?.requests,
    resources: current && (slot.applied ?? {}),
    volumeMounts: spec.volumeMounts?.map(mountStatusOf),
  };
}

function waitingOf(slot: Slot, state: PodState): ContainerStateWaiting | undefined {
  const { current, setback, spec } = slot;
  const hasInit = state.slots.some(isInitSlot);
  const creating = { reason: hasInit ? "PodInitializing" : "ContainerCreating" };
  if (current?.state === "running") return slot.isStarting && spec.lifecycle?.postStart ? creating : undefined;
  const problem = setback && { reason: setback.reason, message: setback.message };
  if (current === undefined) {
    // A pod that ended during initialization goes on showing which containers were never reached.
    const isWrittenOff = hasEnded(state) && slot.role === "app" && awaitedInitSlot(state) === undefined;
    return isWrittenOff ? undefined : (problem ?? creating);
  }
  if (isEnding(state) || !willRestart(slot, state.pod)) return undefined;
  const delayMs = restartDelayMs(slot, state.sandbox?.id);
  if (problem || delayMs === 0) return problem;
  const what = `restarting failed container=${spec.name} pod=${describePod(state.pod)}`;
  return { reason: "CrashLoopBackOff", message: `back-off ${formatDuration(delayMs)} ${what}` };
}

function stateOf(run: RuntimeContainer | undefined, scheme: string): ContainerState {
  if (run === undefined) return { terminated: { ...UNKNOWN_END, startedAt: null, finishedAt: null } };
  const { exitCode = 0, startedAtMs, finishedAtMs } = run;
  const startedAt = startedAtMs ? formatTime(startedAtMs) : null;
  if (run.state !== "exited") return { running: { startedAt } };
  return {
    terminated: {
      exitCode,
      reason: run.reason || (exitCode === 0 ? "Completed" : "Error"),
      message: run.message || undefined,
      startedAt,
      finishedAt: finishedAtMs ? formatTime(finishedAtMs) : null,
      containerID: containerIdOf(run, scheme),
    },
  };
}

function containerIdOf({ id }: RuntimeContainer, scheme: string): string {
  return `${scheme}://${id}`;
}

function mountStatusOf({ name, mountPath, readOnly }: VolumeMount): VolumeMountStatus {
  return readOnly ? { name, mountPath, readOnly, recursiveReadOnly: "Disabled" } : { name, mountPath };
}

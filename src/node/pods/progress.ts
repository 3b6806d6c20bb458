import { deepEqual } from "../../api/values.ts";
import { isPodFinished } from "../../rules/pod-status.ts";
import { resourcesOf } from "../config/resources.ts";
import { willRestart } from "./restarts.ts";
import { isInitSlot, isRunning, type PodState, type Slot } from "./state.ts";

export type Outcome = "Succeeded" | "Failed";

const DEFAULT_GRACE_SECONDS = 30;

export function ranInSandbox({ current }: Slot, { sandbox }: PodState): boolean {
  return current !== undefined && current.sandboxId === sandbox?.id;
}

/** Whether the next init container may start. A new sandbox runs them all again. */
export function hasDoneItsPart(slot: Slot, state: PodState): boolean {
  if (slot.isStarting || !ranInSandbox(slot, state)) return false;
  if (slot.role === "sidecar") return isRunning(slot) && slot.health.isStarted;
  return slot.current?.state === "exited" && slot.current.exitCode === 0;
}

/** The init container or sidecar that the pod is waiting for. There is none once the app has started. */
export function awaitedInitSlot(state: PodState): Slot | undefined {
  // A sidecar that crashes later does not undo the progress made after it.
  const furthest = state.slots.findLastIndex((slot) => slot.role !== "ephemeral" && ranInSandbox(slot, state));
  return state.slots.find((slot, index) => index >= furthest && isInitSlot(slot) && !hasDoneItsPart(slot, state));
}

/** How the pod has turned out, if its containers have settled that by themselves. */
export function outcomeOf({ pod, slots }: PodState): Outcome | undefined {
  const isOver = (slot: Slot): boolean => slot.current?.state === "exited" && !willRestart(slot, pod);
  if (slots.some((slot) => slot.role === "init" && isOver(slot) && slot.current?.exitCode !== 0)) return "Failed";
  const apps = slots.filter((slot) => slot.role === "app");
  if (!apps.every(isOver)) return undefined;
  return apps.every((slot) => slot.current?.exitCode === 0) ? "Succeeded" : "Failed";
}

/** Whether nothing of the pod will be started any more. */
export function isEnding(state: PodState): boolean {
  const { pod, failure, isGone, stopByMs } = state;
  if (stopByMs !== undefined || isGone || failure || pod.metadata.deletionTimestamp) return true;
  return isPodFinished(pod) || outcomeOf(state) !== undefined;
}

/** Whether the pod is ending and its last container has stopped. */
export function hasEnded(state: PodState): boolean {
  return isEnding(state) && !state.slots.some((slot) => slot.isStarting || isRunning(slot));
}

export function graceSecondsOf({ pod, failure, isGone }: PodState): number {
  const own = pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
  const granted = Number(pod.metadata.deletionGracePeriodSeconds ?? own);
  // A pod that vanishes from the API while it runs was deleted by force.
  if (isGone && pod.metadata.resourceVersion !== undefined) return 0;
  return Math.min(granted, failure?.graceSeconds ?? granted);
}

export function needsResize(slot: Slot): boolean {
  if (slot.current === undefined || slot.applied === slot.spec.resources) return false;
  if (slot.role === "init" || slot.role === "ephemeral") return false;
  return !deepEqual(resourcesOf(slot.applied), resourcesOf(slot.spec.resources));
}

import { join } from "node:path";
import { parseTimeMs } from "../../api/time.ts";
import type { Container, Pod } from "../../api/types/core-v1.ts";
import { logPathOf } from "../paths.ts";
import { healthOf, NOT_STARTED } from "../probes/health.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";
import { UNKNOWN_END } from "./container-status.ts";
import type { PodContext } from "./context.ts";
import { containerStatusesOf, recordedRuns } from "./recorded-runs.ts";
import { type PodState, type Role, rolesOf, type Slot } from "./state.ts";

const NO_ADDRESSES: readonly string[] = [];

function newSlot(spec: Container, role: Role): Slot {
  const runs = { current: undefined, previous: undefined };
  return { role, spec, ...runs, applied: spec.resources, health: NOT_STARTED, isStarting: false };
}

export function newState(pod: Pod, nowMs: number): PodState {
  return {
    pod,
    startTimeMs: parseTimeMs(pod.status?.startTime) ?? nowMs,
    slots: rolesOf(pod.spec).map(([spec, role]) => newSlot(spec, role)),
    sandbox: undefined,
    addresses: pod.status?.podIPs?.map(({ ip }) => ip) ?? NO_ADDRESSES,
    isBusy: false,
  };
}

/** Takes in a changed spec: new images, new ephemeral containers and, unless a resize has to wait, new resources. */
export function updateSlots(state: PodState): void {
  state.slots = rolesOf(state.pod.spec).map(([spec, role]) => {
    const slot = state.slots.find((candidate) => candidate.spec.name === spec.name) ?? newSlot(spec, role);
    if (slot.spec.image !== spec.image) {
      slot.pullBackOff = undefined;
      slot.setback = undefined;
    }
    slot.spec = state.resizePending ? { ...spec, resources: slot.spec.resources } : spec;
    return slot;
  });
}

/** Makes `run` the slot's current one, and returns the run that is now too old to keep. */
export function pushRun(slot: Slot, run: RuntimeContainer): RuntimeContainer | undefined {
  const dropped = slot.previous;
  slot.previous = slot.current;
  slot.current = run;
  slot.health = NOT_STARTED;
  if (slot.previous !== undefined) {
    slot.stopping = undefined;
    slot.mustReplace = undefined;
    slot.isBackOffReported = undefined;
  }
  return dropped;
}

/**
 * Fills in, from the pod's status, what the runtime could not tell an agent that has just started:
 * the verdicts of probes, the size of each container, and runs that it has no record of.
 */
export function recall(state: PodState, { clock, paths, runtime }: PodContext): void {
  const { pod } = state;
  for (const status of containerStatusesOf(pod)) {
    const slot = state.slots.find(({ spec }) => spec.name === status.name);
    if (slot === undefined) continue;
    for (const recorded of recordedRuns(pod.metadata.uid, status)) {
      const logPath = join(paths.podLogs(pod), logPathOf(recorded.name, recorded.attempt));
      const lost = recorded.state === "running" && { ...UNKNOWN_END, finishedAtMs: clock.nowMs() };
      const run: RuntimeContainer = {
        ...recorded,
        ...lost,
        state: "exited",
        logPath: runtime.features.executes ? logPath : undefined,
      };
      if (slot.current === undefined || slot.current.attempt < run.attempt) pushRun(slot, run);
      else if (slot.previous === undefined && run.attempt < slot.current.attempt) slot.previous = run;
    }
    if (slot.current?.state !== "running" || !status.containerID?.endsWith(slot.current.id)) continue;
    slot.health = healthOf(status.started === true, status.ready);
    if (status.resources === undefined) continue;
    slot.applied = status.resources;
    slot.spec = { ...slot.spec, resources: status.resources };
  }
}

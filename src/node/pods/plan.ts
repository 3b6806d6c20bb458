import { awaitedInitSlot, graceSecondsOf, isEnding, needsResize, ranInSandbox } from "./progress.ts";
import { hasOldImage, restartAtMs, willRestart } from "./restarts.ts";
import { isRunning, type PodState, type Slot, type StopCause } from "./state.ts";

export type StopOrder = { readonly cause: StopCause; readonly message: string; readonly deadlineMs: number };

export type Step =
  /** Sets up the volumes, and replaces a sandbox that has died. */
  | { readonly type: "startSandbox" }
  | { readonly type: "start"; readonly slot: Slot }
  | { readonly type: "reportBackOff"; readonly slot: Slot }
  | { readonly type: "reportNetworkWait" }
  | { readonly type: "resize" }
  | { readonly type: "exceedDeadline" }
  /** Runs the preStop hook. */
  | ({ readonly type: "beginStop"; readonly slot: Slot } & StopOrder)
  | { readonly type: "signal"; readonly slot: Slot; readonly deadlineMs: number }
  /** Stops the sandbox and removes the volumes. Containers and logs stay for as long as the pod does. */
  | { readonly type: "release" }
  | { readonly type: "remove" }
  | { readonly type: "recheck"; readonly atMs: number };

export type Surroundings = { readonly nowMs: number; readonly isNetworkReady: boolean };

/** What to do next for one pod. Steps that are in hand show in the state, and are not asked for twice. */
export function plan(state: PodState, { nowMs, isNetworkReady }: Surroundings): Step[] {
  if (isEnding(state)) return planEnd(state, nowMs);
  const { activeDeadlineSeconds, hostNetwork } = state.pod.spec;
  const steps: Step[] = [];
  if (activeDeadlineSeconds !== undefined) {
    const atMs = state.startTimeMs + Number(activeDeadlineSeconds) * 1000;
    if (nowMs >= atMs) return [{ type: "exceedDeadline" }];
    steps.push({ type: "recheck", atMs });
  }
  if (state.sandbox?.isReady) return [...steps, ...planContainers(state, nowMs)];

  const survivors = state.slots.filter(isRunning);
  for (const slot of survivors) {
    const deadlineMs = nowMs + graceSecondsOf(state) * 1000;
    steps.push(...planStop(slot, { cause: "failure", message: stoppingMessage(slot), deadlineMs }, nowMs));
  }
  const isClear = survivors.length === 0 && !state.isHeld && !state.slots.some((slot) => slot.isStarting);
  if (!isClear) return steps;
  if (hostNetwork || isNetworkReady) return [...steps, ...whenFree(state, { type: "startSandbox" }, nowMs)];
  return state.isNetworkWaitReported ? steps : [...steps, { type: "reportNetworkWait" }];
}

/** Steps for the pod as a whole go one at a time, and wait after a failure. */
function whenFree({ isBusy, setback }: PodState, step: Step, nowMs: number): Step[] {
  if (isBusy) return [];
  return setback && nowMs < setback.retryAtMs ? [{ type: "recheck", atMs: setback.retryAtMs }] : [step];
}

function planContainers(state: PodState, nowMs: number): Step[] {
  const steps: Step[] = state.slots.some(needsResize) ? whenFree(state, { type: "resize" }, nowMs) : [];
  const awaited = awaitedInitSlot(state);
  // Containers start one at a time, so that a postStart hook holds back those after it.
  let mayStart = !state.slots.some((slot) => slot.isStarting && slot.role !== "ephemeral");
  let isReached = true;
  for (const slot of state.slots) {
    const isEphemeral = slot.role === "ephemeral";
    if (isRunning(slot)) {
      const order = replacementOrder(slot, state, nowMs);
      if (order) steps.push(...planStop(slot, order, nowMs));
    } else if (!slot.isStarting && (isReached || isEphemeral) && wantsToRun(slot, state, awaited)) {
      const wait = planWait(slot, state, nowMs);
      steps.push(...wait);
      if (wait.length === 0 && (mayStart || isEphemeral)) {
        steps.push({ type: "start", slot });
        mayStart = false;
      }
    }
    if (slot === awaited) isReached = false;
  }
  return steps;
}

function wantsToRun(slot: Slot, state: PodState, awaited: Slot | undefined): boolean {
  if (slot.role === "init") return slot === awaited && (!ranInSandbox(slot, state) || willRestart(slot, state.pod));
  return slot.current === undefined || willRestart(slot, state.pod);
}

function planWait(slot: Slot, state: PodState, nowMs: number): Step[] {
  const backOffEndsMs = restartAtMs(slot, state.sandbox?.id);
  if (nowMs < backOffEndsMs) {
    const recheck: Step = { type: "recheck", atMs: backOffEndsMs };
    return slot.isBackOffReported ? [recheck] : [{ type: "reportBackOff", slot }, recheck];
  }
  const retryAtMs = slot.setback?.retryAtMs ?? 0;
  return nowMs < retryAtMs ? [{ type: "recheck", atMs: retryAtMs }] : [];
}

/** Why a running container has to go while its pod stays. */
function replacementOrder(slot: Slot, state: PodState, nowMs: number): StopOrder | undefined {
  const { spec, health, stopping, mustReplace } = slot;
  const inSeconds = (seconds: number | bigint = graceSecondsOf(state)): number => nowMs + Number(seconds) * 1000;
  if (stopping) return { ...stopping, message: stoppingMessage(slot) };
  if (mustReplace) return { ...mustReplace, deadlineMs: inSeconds() };
  if (hasOldImage(slot) && slot.role !== "init") {
    const message = `Container ${spec.name} definition changed, will be restarted`;
    return { cause: "change", message, deadlineMs: inSeconds() };
  }
  if (health.failedProbe === undefined) return undefined;
  const probe = health.failedProbe === "liveness" ? spec.livenessProbe : spec.startupProbe;
  const comesBack = (spec.restartPolicy ?? state.pod.spec.restartPolicy) !== "Never";
  const message = `Container ${spec.name} failed ${health.failedProbe} probe${comesBack ? ", will be restarted" : ""}`;
  return { cause: "failure", message, deadlineMs: inSeconds(probe?.terminationGracePeriodSeconds) };
}

function planEnd(state: PodState, nowMs: number): Step[] {
  const running = state.slots.filter(isRunning);
  if (running.length === 0) {
    if (state.slots.some((slot) => slot.isStarting)) return [];
    if (!state.isReleased) return whenFree(state, { type: "release" }, nowMs);
    return state.isGone ? whenFree(state, { type: "remove" }, nowMs) : [];
  }
  const deadlineMs = state.stopByMs ?? nowMs + graceSecondsOf(state) * 1000;
  // Every hook runs at once, but sidecars get their signal last, in the reverse of the order in which they started.
  const last = running.findLast((slot) => slot.role !== "ephemeral");
  return running.flatMap((slot) => {
    const isItsTurn = slot.role !== "sidecar" || slot === last;
    return planStop(slot, { cause: "pod", message: stoppingMessage(slot), deadlineMs }, nowMs, isItsTurn);
  });
}

function planStop(slot: Slot, order: StopOrder, nowMs: number, isItsTurn = true): Step[] {
  const { stopping } = slot;
  if (stopping === undefined) return [{ type: "beginStop", slot, ...order }];
  const deadlineMs = Math.min(stopping.deadlineMs, order.deadlineMs);
  if (stopping.signalledForMs !== undefined) {
    // A second delete may shorten the grace period.
    return deadlineMs < stopping.signalledForMs ? [{ type: "signal", slot, deadlineMs }] : [];
  }
  const isDue = (stopping.isHookDone && isItsTurn) || nowMs >= deadlineMs;
  return isDue ? [{ type: "signal", slot, deadlineMs }] : [{ type: "recheck", atMs: deadlineMs }];
}

function stoppingMessage({ spec }: Slot): string {
  return `Stopping container ${spec.name}`;
}

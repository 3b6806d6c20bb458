import { isBeingDeleted } from "../../api/object.ts";
import { sleep } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import { containerConfigOf } from "../config/container-config.ts";
import { runHook } from "../probes/hooks.ts";
import { WaitingError } from "../runtimes/runtime.ts";
import { ensureImage, PULL_REASONS } from "./images.ts";
import { notesFor, streakOf } from "./restarts.ts";
import { note, type PodRun } from "./run.ts";
import { currentSandboxConfig, failingAs } from "./sandbox-steps.ts";
import { isRunning, type Setback, type Slot } from "./state.ts";

const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;
/** Even a container whose time is up gets this long between the signal and SIGKILL. */
const LEAST_GRACE_SECONDS = 2;
const LONGEST_WITHDRAWAL_MS = 5000;

export function setbackAfter(error: unknown, earlier: Setback | undefined, nowMs: number): Setback {
  const failures = (earlier?.failures ?? 0) + 1;
  const reason = error instanceof WaitingError ? error.reason : "FailedSync";
  const retryAtMs = nowMs + backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS);
  return { reason, message: messageOf(error), failures, retryAtMs };
}

/** Pulls, creates and starts a container, and runs its postStart hook. */
export async function startContainer(run: PodRun, slot: Slot): Promise<void> {
  const { startSignal } = run;
  try {
    await launch(run, slot, startSignal);
    slot.setback = undefined;
  } catch (error) {
    if (startSignal.aborted) return;
    const nowMs = run.context.clock.nowMs();
    const setback = setbackAfter(error, slot.setback, nowMs);
    slot.setback = { ...setback, retryAtMs: retryAtMs(setback, slot, nowMs) };
    const isPull = PULL_REASONS.includes(setback.reason);
    note(run, "Warning", "Failed", `Error: ${isPull ? setback.reason : setback.message}`, slot);
  }
}

/** A failed pull shows as ErrImagePull for a moment. The next try then finds the back-off, and waits it out. */
function retryAtMs(setback: Setback, { pullBackOff }: Slot, nowMs: number): number {
  if (setback.reason === "ErrImagePull") return nowMs + FIRST_RETRY_MS;
  return setback.reason === "ImagePullBackOff" && pullBackOff ? pullBackOff.untilMs : setback.retryAtMs;
}

async function launch(run: PodRun, slot: Slot, signal: AbortSignal): Promise<void> {
  const { runtime } = run.context;
  const { sandbox } = run.state;
  const { spec, current } = slot;
  if (sandbox === undefined) return;
  const image = await ensureImage(run, slot, signal);
  const attempt = current ? current.attempt + 1 : 0;
  const streak = current?.sandboxId === sandbox.id ? streakOf(slot, sandbox.id) + 1 : 0;
  const launching = { spec, image, attempt, annotations: notesFor(spec.image ?? "", streak) };
  const [sandboxConfig, config] = await failingAs("CreateContainerConfigError", "", () =>
    Promise.all([currentSandboxConfig(run, sandbox.attempt), containerConfigOf(run, launching)]),
  );
  signal.throwIfAborted();
  const id = await failingAs("CreateContainerError", "", () => runtime.createContainer(sandbox, sandboxConfig, config));
  note(run, "Normal", "Created", `Created container: ${spec.name}`, slot);
  const started = await failingAs("RunContainerError", "", async () => {
    try {
      signal.throwIfAborted();
      return await runtime.startContainer(id);
    } catch (error) {
      // The next try has the same attempt number, which this container would be in the way of.
      await runtime.removeContainer(id);
      throw error;
    }
  });
  run.observe(started);
  slot.applied = spec.resources;
  if (started.reason === "StartError") return note(run, "Warning", "Failed", `Error: ${started.message}`, slot);
  note(run, "Normal", "Started", `Started container ${spec.name}`, slot);

  if (spec.lifecycle?.postStart === undefined) return;
  const problem = await runHook(run, slot, spec.lifecycle.postStart, signal);
  if (problem === undefined || signal.aborted) return;
  note(run, "Warning", "FailedPostStartHook", `PostStartHook failed: ${problem}`, slot);
  slot.mustReplace = { cause: "failure", message: "FailedPostStartHook" };
}

export async function runPreStop(run: PodRun, slot: Slot, signal: AbortSignal): Promise<void> {
  const { current, spec } = slot;
  const { pod } = run.state;
  const leftMs = (): number => (slot.stopping?.deadlineMs ?? 0) - run.context.clock.nowMs();
  if (isBeingDeleted(pod) && leftMs() > 0) {
    // Before the hook, which may itself close the port. Most of the grace period stays the container's.
    await run.context.awaitWithdrawal({ pod, limitMs: Math.min(leftMs() / 2, LONGEST_WITHDRAWAL_MS), signal });
  }
  const hook = leftMs() > 0 && isRunning(slot) ? spec.lifecycle?.preStop : undefined;
  const problem = hook && (await runHook(run, slot, hook, signal));
  if (slot.current?.id !== current?.id || slot.stopping === undefined) return;
  if (problem && isRunning(slot)) note(run, "Warning", "FailedPreStopHook", `PreStopHook failed: ${problem}`, slot);
  slot.stopping = { ...slot.stopping, isHookDone: true };
}

/** Never rejects: after a failure the signal is simply due again. */
export async function signalContainer(run: PodRun, slot: Slot, deadlineMs: number): Promise<void> {
  const { clock, runtime, signal } = run.context;
  const { current } = slot;
  if (current === undefined) return;
  const graceSeconds = Math.max(Math.ceil((deadlineMs - clock.nowMs()) / 1000), LEAST_GRACE_SECONDS);
  try {
    const stopped = await runtime.stopContainer(current.id, graceSeconds);
    run.observe(stopped ?? { ...current, state: "exited", exitCode: 137, finishedAtMs: clock.nowMs() });
  } catch (error) {
    note(run, "Warning", "FailedKillPod", `error killing pod: ${messageOf(error)}`, slot);
    await sleep(clock, FIRST_RETRY_MS, signal);
    if (slot.stopping && slot.current?.id === current.id)
      slot.stopping = { ...slot.stopping, signalledForMs: undefined };
  }
}

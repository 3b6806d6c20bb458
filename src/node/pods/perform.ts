import { messageOf } from "../../environment/errors.ts";
import { describePod } from "./container-status.ts";
import { runPreStop, setbackAfter, signalContainer, startContainer } from "./container-steps.ts";
import type { Step } from "./plan.ts";
import { isEnding } from "./progress.ts";
import { note } from "./run.ts";
import { release, remove, resize, startSandbox } from "./sandbox-steps.ts";
import type { PodWorker } from "./worker.ts";

const DEADLINE_FAILURE = {
  reason: "DeadlineExceeded",
  message: "Pod was active on the node longer than the specified deadline",
};

/** Marks a step as in hand and begins it. The worker is woken when it is over. */
export function perform(step: Exclude<Step, { type: "recheck" }>, worker: PodWorker): void {
  switch (step.type) {
    case "startSandbox":
      forWholePod(worker, () => startSandbox(worker));
      break;
    case "resize":
      forWholePod(worker, () => resize(worker));
      break;
    case "release":
      forWholePod(worker, () => release(worker));
      break;
    case "remove":
      forWholePod(worker, async () => {
        await remove(worker);
        worker.supervisor.removed(worker);
      });
      break;
    case "exceedDeadline":
      note(worker, "Normal", DEADLINE_FAILURE.reason, DEADLINE_FAILURE.message);
      worker.fail(DEADLINE_FAILURE);
      break;
    case "reportNetworkWait":
      worker.state.isNetworkWaitReported = true;
      note(worker, "Warning", "NetworkNotReady", worker.context.networkProblem() ?? "");
      break;
    case "start":
      step.slot.isStarting = true;
      inBackground(worker, async () => {
        await startContainer(worker, step.slot);
        step.slot.isStarting = false;
      });
      break;
    case "reportBackOff": {
      step.slot.isBackOffReported = true;
      const what = `${step.slot.spec.name} in pod ${describePod(worker.state.pod)}`;
      note(worker, "Warning", "BackOff", `Back-off restarting failed container ${what}`, step.slot);
      break;
    }
    case "beginStop":
      step.slot.stopping = { cause: step.cause, deadlineMs: step.deadlineMs, isHookDone: false };
      note(worker, "Normal", "Killing", step.message, step.slot);
      inBackground(worker, () => runPreStop(worker, step.slot, worker.context.signal));
      break;
    case "signal":
      step.slot.stopping &&= { ...step.slot.stopping, signalledForMs: step.deadlineMs };
      // An agent that is stopping does not wait out a grace period.
      void signalContainer(worker, step.slot, step.deadlineMs).then(() => worker.wake());
      break;
  }
}

function forWholePod(worker: PodWorker, work: () => Promise<void>): void {
  const { state, context } = worker;
  const wasEnding = isEnding(state);
  state.isBusy = true;
  inBackground(worker, async () => {
    try {
      await work();
      state.setback = undefined;
    } catch (error) {
      if (isEnding(state) && !wasEnding) return;
      state.setback = setbackAfter(error, state.setback, context.clock.nowMs());
      if (!context.signal.aborted) note(worker, "Warning", state.setback.reason, state.setback.message);
    } finally {
      state.isBusy = false;
    }
  });
}

function inBackground(worker: PodWorker, work: () => Promise<void>): void {
  const report = (error: unknown): void =>
    worker.context.log.error("a step failed", { pod: worker.state.pod.metadata.name, error: messageOf(error) });
  worker.supervisor.track(
    work()
      .catch(report)
      .finally(() => worker.wake()),
  );
}

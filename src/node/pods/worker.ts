import type { Pod, PodStatus } from "../../api/types/core-v1.ts";
import type { Cancel } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { PodProbes } from "../probes/pod-probes.ts";
import { applyScript } from "../probes/scripted.ts";
import type { RuntimeContainer, Sandbox } from "../runtimes/runtime.ts";
import { References } from "../sources/references.ts";
import { removeRunFiles } from "../volumes/clean-up.ts";
import { PodVolumes } from "../volumes/pod-volumes.ts";
import type { PodContext } from "./context.ts";
import { perform } from "./perform.ts";
import { plan } from "./plan.ts";
import { graceSecondsOf, isEnding } from "./progress.ts";
import type { PodRun } from "./run.ts";
import { newState, pushRun } from "./slots.ts";
import type { Failure, PodState, Slot } from "./state.ts";
import { podStatusOf } from "./status.ts";
import { terminationMessageOf } from "./termination-message.ts";

/** What a worker tells the set that it belongs to. */
export interface Supervisor {
  /** Its state may have changed. */
  synced(worker: PodWorker): void;
  /** Nothing of its pod is left. */
  removed(worker: PodWorker): void;
  /** Work that must be over before the runtime is closed. */
  track(work: Promise<unknown>): void;
}

/**
 * Drives one pod: whenever anything changes it plans afresh, begins the steps, and goes back to sleep.
 * It never waits for a step, so a deletion is seen even in the middle of a pull.
 */
export class PodWorker implements PodRun {
  readonly context: PodContext;
  readonly state: PodState;
  readonly supervisor: Supervisor;
  /** The object that carries the status: the pod itself, or a static pod's mirror once there is one. */
  published: Pod | undefined;
  #isAwake = false;
  #isClosed = false;
  #cancelTimer: Cancel | undefined;
  // These are made on demand, so that a simulated pod at rest has none of them.
  #starting: AbortController | undefined;
  #references: References | undefined;
  #volumes: PodVolumes | undefined;
  #probes: PodProbes | undefined;

  constructor(pod: Pod, context: PodContext, supervisor: Supervisor) {
    this.context = context;
    this.supervisor = supervisor;
    this.state = newState(pod, context.clock.nowMs());
  }

  get subject(): Pod {
    return this.published ?? this.state.pod;
  }

  get startSignal(): AbortSignal {
    this.#starting ??= new AbortController();
    if (this.context.signal.aborted || isEnding(this.state)) this.#starting.abort();
    return this.#starting.signal;
  }

  get references(): References {
    const { namespace = "" } = this.state.pod.metadata;
    this.#references ??= new References(this.context.cluster, namespace, () => this.inputsChanged());
    return this.#references;
  }

  get volumes(): PodVolumes | undefined {
    if (this.context.runtime.features.executes) this.#volumes ??= new PodVolumes(this);
    return this.#volumes;
  }

  status(): PodStatus {
    const { clock, nodeAddress, runtime } = this.context;
    return podStatusOf(this.state, {
      published: this.subject,
      nodeAddress,
      scheme: runtime.name,
      nowMs: clock.nowMs(),
    });
  }

  /** Something that the pod's files or environment come from has changed, so what failed may now work. */
  inputsChanged(): void {
    for (const holder of [this.state, ...this.state.slots]) {
      if (holder.setback) holder.setback = { ...holder.setback, retryAtMs: 0 };
    }
    this.#volumes?.refresh();
    this.wake();
  }

  fail(failure: Failure): void {
    if (!isEnding(this.state)) this.state.failure = failure;
    this.wake();
  }

  /** Takes in a report from the runtime. Reports may repeat or overtake each other, so state only moves forward. */
  observe(report: Sandbox | RuntimeContainer): void {
    if (report.type === "sandbox") this.#observeSandbox(report);
    else this.#observeContainer(report);
    this.wake();
  }

  #observeSandbox(report: Sandbox): void {
    const known = this.state.sandbox;
    if (known && (report.id === known.id ? !known.isReady : report.attempt < known.attempt)) return;
    this.state.sandbox = report;
    if (report.addresses.length > 0) this.state.addresses = report.addresses;
  }

  #observeContainer(report: RuntimeContainer): void {
    const slot = this.state.slots.find(({ spec }) => spec.name === report.name);
    if (slot === undefined || report.state === "created") return;
    const { current } = slot;
    if (current?.id === report.id) {
      if (current.state !== "exited") slot.current = this.#withMessage(report, slot);
    } else if (current === undefined || report.attempt > current.attempt) {
      const dropped = pushRun(slot, this.#withMessage(report, slot));
      if (dropped) this.#discard(dropped);
    }
  }

  #withMessage(report: RuntimeContainer, { spec }: Slot): RuntimeContainer {
    const { log, paths, runtime } = this.context;
    if (report.state !== "exited" || !runtime.features.executes) return report;
    try {
      return { ...report, message: terminationMessageOf(report, spec, paths) };
    } catch (error) {
      log.warn("cannot read a termination message", { pod: this.state.pod.metadata.name, error: messageOf(error) });
      return report;
    }
  }

  #discard(run: RuntimeContainer): void {
    const { log, paths, runtime } = this.context;
    const removal = Promise.all([
      run.sandboxId !== "" && runtime.removeContainer(run.id),
      runtime.features.executes && removeRunFiles(paths, this.state.pod, run),
    ]);
    this.supervisor.track(
      removal.catch((error: unknown) => log.warn("cannot remove an old container", { error: messageOf(error) })),
    );
  }

  /** Changes made in one go are planned for together. */
  wake(): void {
    if (this.#isAwake) return;
    this.#isAwake = true;
    queueMicrotask(() => {
      this.#isAwake = false;
      try {
        if (!this.#isClosed && !this.context.isSilent()) this.#sync();
      } catch (error) {
        this.context.log.error("cannot plan for a pod", { pod: this.state.pod.metadata.name, error: messageOf(error) });
      }
    });
  }

  #sync(): void {
    const { state, context } = this;
    const nowMs = context.clock.nowMs();
    if (isEnding(state)) {
      // What held up the start must not hold up the end.
      if (state.stopByMs === undefined) state.setback = undefined;
      state.stopByMs = Math.min(state.stopByMs ?? Number.POSITIVE_INFINITY, nowMs + graceSecondsOf(state) * 1000);
      this.#starting?.abort();
    }
    let wakeAtMs = this.#checkHealth(nowMs);
    for (const step of plan(state, { nowMs, isNetworkReady: context.networkProblem() === undefined })) {
      if (step.type === "recheck") wakeAtMs = Math.min(wakeAtMs, step.atMs);
      else perform(step, this);
    }
    this.#cancelTimer?.();
    this.#cancelTimer = Number.isFinite(wakeAtMs)
      ? context.clock.after(wakeAtMs - nowMs, () => this.wake())
      : undefined;
    this.#letGoOfWhatIsIdle();
    this.supervisor.synced(this);
  }

  /** Returns when it next needs to look. */
  #checkHealth(nowMs: number): number {
    const { script } = this.context.runtime;
    if (script) return applyScript(this.state, script, nowMs);
    this.#probes ??= new PodProbes(this, () => this.wake());
    this.#probes.sync();
    return Number.POSITIVE_INFINITY;
  }

  #letGoOfWhatIsIdle(): void {
    const { isBusy, isReleased, setback, slots } = this.state;
    if (isBusy || slots.some((slot) => slot.isStarting)) return;
    this.#starting = undefined;
    const isWaiting = setback !== undefined || slots.some((slot) => slot.setback);
    if (!isReleased && (isWaiting || this.#volumes)) return;
    this.#references?.release();
    this.#references = undefined;
  }

  /** Ends every timer and watch. The containers are left as they are. */
  close(): void {
    this.#isClosed = true;
    this.#cancelTimer?.();
    this.#starting?.abort();
    this.#references?.release();
    this.#probes?.close();
    if (this.#volumes) this.supervisor.track(this.#volumes.close());
  }
}

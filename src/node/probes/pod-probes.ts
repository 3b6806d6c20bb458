import type { Probe } from "../../api/types/core-v1.ts";
import { sleep } from "../../environment/clock.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import { note, type PodRun } from "../pods/run.ts";
import type { Slot } from "../pods/state.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";
import { healthOf, type ProbeKind } from "./health.ts";
import { probeOnce } from "./probe.ts";

const TITLES = { startup: "Startup", liveness: "Liveness", readiness: "Readiness" };
const FIRST_EARLY_RETRY_MS = 250;

/** One run of a container under watch. */
type Watch = { readonly slot: Slot; readonly container: RuntimeContainer; readonly signal: AbortSignal };

/** Probes a pod's running containers, and keeps each one's `health` current. */
export class PodProbes {
  readonly #run: PodRun;
  readonly #onChange: () => void;
  /** By container ID. */
  readonly #lifetimes = new Map<string, AbortController>();

  constructor(run: PodRun, onChange: () => void) {
    this.#run = run;
    this.#onChange = onChange;
  }

  /** Starts on containers that have come up, and leaves those that have exited. */
  sync(): void {
    const running = new Set<string>();
    for (const slot of this.#run.state.slots) {
      const container = slot.current;
      if (container?.state !== "running" || slot.isStarting || slot.mustReplace?.cause === "failure") continue;
      running.add(container.id);
      if (this.#lifetimes.has(container.id)) continue;
      const lifetime = childLifetime();
      this.#lifetimes.set(container.id, lifetime);
      void this.#watch({ slot, container, signal: lifetime.signal });
    }
    for (const [id, lifetime] of this.#lifetimes) {
      if (running.has(id)) continue;
      lifetime.abort();
      this.#lifetimes.delete(id);
    }
  }

  close(): void {
    for (const lifetime of this.#lifetimes.values()) lifetime.abort();
  }

  async #watch(watch: Watch): Promise<void> {
    const { slot, signal } = watch;
    const { startupProbe, livenessProbe, readinessProbe } = slot.spec;
    if (startupProbe && !slot.health.isStarted) {
      const hasStarted = await this.#nextVerdict(watch, "startup", startupProbe, undefined);
      if (signal.aborted) return;
      if (!hasStarted) return this.#condemn(slot, "startup");
      this.#onChange();
    }
    slot.health = healthOf(true, readinessProbe === undefined || slot.health.isReady);
    await Promise.all([
      livenessProbe && this.#watchLiveness(watch, livenessProbe),
      readinessProbe && this.#watchReadiness(watch, readinessProbe),
    ]);
  }

  async #watchLiveness(watch: Watch, probe: Probe): Promise<void> {
    await this.#nextVerdict(watch, "liveness", probe, true);
    if (!watch.signal.aborted) this.#condemn(watch.slot, "liveness");
  }

  async #watchReadiness(watch: Watch, probe: Probe): Promise<void> {
    const { slot, signal } = watch;
    while (!signal.aborted) {
      const isReady = await this.#nextVerdict(watch, "readiness", probe, slot.health.isReady);
      if (signal.aborted) return;
      slot.health = { ...slot.health, isReady };
      this.#onChange();
      await sleep(this.#run.context.clock, periodMsOf(probe), signal);
    }
  }

  #condemn(slot: Slot, failedProbe: "startup" | "liveness"): void {
    slot.health = { ...slot.health, failedProbe };
    this.#onChange();
  }

  /** Probes until enough answers in a row differ from the standing verdict, and returns the new one. */
  async #nextVerdict(watch: Watch, kind: ProbeKind, probe: Probe, standing: boolean | undefined): Promise<boolean> {
    const { slot, container, signal } = watch;
    const { clock } = this.#run.context;
    const { initialDelaySeconds = 0, successThreshold = 1, failureThreshold = 3 } = probe;
    const { startedAtMs = 0 } = container;
    // Kubernetes' first verdict comes about a period after the start, and programs are given their time by that.
    const judgedFromMs = startedAtMs + periodMsOf(probe);
    let dueMs = Math.max(startedAtMs + initialDelaySeconds * 1000, kind === "liveness" ? judgedFromMs : 0);
    let earlyFailures = 0;
    let last: boolean | undefined;
    let inARow = 0;
    while (!signal.aborted) {
      if (dueMs > clock.nowMs()) await sleep(clock, dueMs - clock.nowMs(), signal);
      const askedAtMs = clock.nowMs();
      dueMs = askedAtMs + periodMsOf(probe);
      // A container that is on its way out is not killed again for ceasing to answer.
      if (signal.aborted || (kind !== "readiness" && slot.stopping)) continue;
      const result = await probeOnce(this.#run, slot, probe, signal);
      if (signal.aborted) break;
      if (!result.passed && !standing && askedAtMs < judgedFromMs) {
        // It is still starting. That is no failure, and it need not wait a whole period to be seen to be up.
        const pauseMs = backoffMs(++earlyFailures, FIRST_EARLY_RETRY_MS, periodMsOf(probe));
        dueMs = Math.min(clock.nowMs() + pauseMs, judgedFromMs);
        continue;
      }
      if (!result.passed) {
        note(this.#run, "Warning", "Unhealthy", `${TITLES[kind]} probe ${result.kind}: ${result.message}`, slot);
        if (result.kind === "errored") continue;
      }
      inARow = result.passed === last ? inARow + 1 : 1;
      last = result.passed;
      if (last !== standing && inARow >= (last ? successThreshold : failureThreshold)) return last;
    }
    return false;
  }
}

function periodMsOf({ periodSeconds }: Probe): number {
  return (periodSeconds || 10) * 1000;
}

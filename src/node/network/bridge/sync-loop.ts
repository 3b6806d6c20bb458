import { sleep } from "../../../environment/clock.ts";
import type { Environment } from "../../../environment/environment.ts";
import { messageOf } from "../../../environment/errors.ts";
import { backoffMs } from "../../../reconcile/backoff.ts";

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 30_000;
/** Between two runs, so that a burst of changes shares one. */
const PAUSE_MS = 20;

/** Runs a job whenever it is asked to: one run at a time, once for any number of requests, and again if it fails. */
export class SyncLoop {
  readonly #job: () => Promise<void>;
  readonly #options: Environment & { readonly signal: AbortSignal };
  #isWanted = false;
  #running: Promise<void> | undefined;

  constructor(job: () => Promise<void>, options: Environment & { readonly signal: AbortSignal }) {
    this.#job = job;
    this.#options = options;
  }

  request(): void {
    if (this.#options.signal.aborted) return;
    this.#isWanted = true;
    this.#running ??= this.#run();
  }

  /** Resolves when no run is in hand. Abort the signal first. */
  async stopped(): Promise<void> {
    await this.#running;
  }

  async #run(): Promise<void> {
    const { clock, log, signal } = this.#options;
    let failures = 0;
    while (this.#isWanted && !signal.aborted) {
      this.#isWanted = false;
      try {
        await this.#job();
        failures = 0;
      } catch (error) {
        this.#isWanted = true;
        log[++failures === 2 ? "warn" : "debug"]("cannot update the node's network", { error: messageOf(error) });
      }
      await sleep(clock, failures === 0 ? PAUSE_MS : backoffMs(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS), signal);
    }
    this.#running = undefined;
  }
}

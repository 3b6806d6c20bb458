import { messageOf } from "../../src/environment/errors.ts";
import { createLogger, formatRecord } from "../../src/environment/log.ts";
import { VirtualClock } from "../../src/environment/virtual-clock.ts";
import { Dice } from "./dice.ts";

/** No seed comes near this many requests in one instant, unless something is going round in circles. */
const MOST_REQUESTS_AT_ONCE = 3000;

/** What the clusters of one seed share: time, chance, the record of what happened, and the verdict. */
export class World {
  clock = new VirtualClock();
  /** Every process, running or not. */
  processes = [];
  /** `{ atMs, text, object? }` for each action, fault, commit and log record. */
  trace = [];
  /** How often each kind of action, fault and check took place. */
  counts = {};
  /** The first broken promise. */
  failure;
  isOver = false;
  #startMs = this.clock.nowMs();
  #instant = { atMs: 0, requests: 0 };

  constructor(seed) {
    this.dice = new Dice(seed);
  }

  get elapsedMs() {
    return this.clock.nowMs() - this.#startMs;
  }

  note(text, object = undefined) {
    if (!this.isOver) this.trace.push({ atMs: this.elapsedMs, text, object });
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  countRequest(describe) {
    if (this.#instant.atMs !== this.elapsedMs) this.#instant = { atMs: this.elapsedMs, requests: 0 };
    if (++this.#instant.requests > MOST_REQUESTS_AT_ONCE) this.fail(`endless requests, the last being ${describe()}`);
  }

  /** A process that has been killed has no voice. */
  environmentFor(name, signal) {
    const write = (record) => {
      if (signal.aborted) return;
      const line = `${name} logged ${formatRecord(record)}`;
      if (record.level === "error") this.fail(line);
      else this.note(line);
    };
    return { clock: this.clock, random: this.dice.fork().random, log: createLogger(write, "debug") };
  }

  /** Work that runs beside the clock, and must not reject. */
  own(name, work) {
    work.catch((error) => this.fail(`${name} threw ${error?.stack ?? messageOf(error)}`));
  }

  fail(why) {
    if (this.isOver) return;
    this.failure = `at ${this.elapsedMs / 1000} s: ${why}`;
    this.note(`FAILED: ${why}`);
    this.end();
  }

  end() {
    this.isOver = true;
    for (const process of this.processes) process.kill();
  }
}

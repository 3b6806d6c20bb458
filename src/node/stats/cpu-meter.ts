export type CpuSample = { readonly atMs: number; readonly cpuNanoseconds: number };
export type CpuRate = { readonly nanocores: number; readonly windowMs: number };

const SHORTEST_WINDOW_MS = 10_000;

/** Turns readings of total CPU time into a rate over the last 10 to 20 seconds, however often it is asked. */
export class CpuMeter {
  #older: CpuSample;
  #newer: CpuSample;

  constructor(start: CpuSample) {
    this.#older = start;
    this.#newer = start;
  }

  read(sample: CpuSample): CpuRate {
    if (sample.atMs - this.#newer.atMs >= SHORTEST_WINDOW_MS) {
      this.#older = this.#newer;
      this.#newer = sample;
    }
    const windowMs = Math.max(sample.atMs - this.#older.atMs, 1);
    // A total can fall, when a process ends that nobody waits for.
    const usedNanoseconds = Math.max(sample.cpuNanoseconds - this.#older.cpuNanoseconds, 0);
    return { nanocores: Math.round((usedNanoseconds * 1000) / windowMs), windowMs };
  }
}

/** The steps that undo a start. They run in reverse, once, and one that fails does not stop the rest. */
export class Teardown {
  readonly #steps: (() => unknown)[] = [];
  #running: Promise<void> | undefined;

  add(step: () => unknown): void {
    this.#steps.push(step);
  }

  /** Rejects with the first failure. */
  run(): Promise<void> {
    this.#running ??= this.#runSteps();
    return this.#running;
  }

  /** Runs a start. If that fails part-way, undoes what it had done. */
  async guarding<T>(start: () => Promise<T>): Promise<T> {
    try {
      return await start();
    } catch (error) {
      // The failure that stopped the start is the one worth reporting.
      await Promise.allSettled([this.run()]);
      throw error;
    }
  }

  async #runSteps(): Promise<void> {
    const failures: unknown[] = [];
    for (const step of this.#steps.toReversed()) {
      try {
        await step();
      } catch (error) {
        failures.push(error);
      }
    }
    if (failures.length > 0) throw failures[0];
  }
}

import type { Clock } from "../../environment/clock.ts";
import type { AdmissionPlugin } from "../admission.ts";

/** Code that is imported when a request first needs it, because most clusters never do. */
export class OnDemand<Code> {
  readonly #clock: Clock;
  readonly #import: () => Promise<Code>;
  #code: Code | undefined;

  constructor(clock: Clock, importCode: () => Promise<Code>) {
    this.#clock = clock;
    this.#import = importCode;
  }

  /** For a validation hook, which cannot wait. Its resource must be among those of `loaderFor`. */
  get loaded(): Code {
    if (this.#code === undefined) throw new TypeError("a write skipped admission, which loads its validation");
    return this.#code;
  }

  async load(): Promise<Code> {
    this.#code ??= await this.#clock.track(this.#import());
    return this.#code;
  }

  /** A plugin that loads the code in the step before these resources are validated. */
  loaderFor(resources: readonly string[]): AdmissionPlugin {
    return { name: "LoadValidation", resources, mutate: () => this.load().then(() => undefined) };
  }
}

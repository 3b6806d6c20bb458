import { randomBelow, seededRandom } from "../../src/environment/random.ts";

/** Seeded choices. Each user forks its own, so that one more draw here does not change every draw elsewhere. */
export class Dice {
  constructor(seed) {
    this.random = seededRandom(seed);
  }

  fork() {
    return new Dice(randomBelow(this.random, 2 ** 32));
  }

  chance(probability) {
    return probability > 0 && this.random.fraction() < probability;
  }

  /** Both ends are included. */
  between(least, most) {
    return least + randomBelow(this.random, most - least + 1);
  }

  /** Undefined if there are none. */
  pick(choices) {
    return choices[randomBelow(this.random, choices.length)];
  }
}

import type { Clock } from "./clock.ts";
import type { Logger } from "./log.ts";
import type { Random } from "./random.ts";

/** What every part is handed in place of globals. */
export type Environment = {
  readonly clock: Clock;
  readonly random: Random;
  readonly log: Logger;
};

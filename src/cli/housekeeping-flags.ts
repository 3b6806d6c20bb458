import { type Command, InvalidArgumentError } from "commander";
import { parseDurationMs } from "../api/duration.ts";
import { Quantity } from "../api/quantity.ts";
import { wholeNumber } from "./flags.ts";

function positive(parse: (text: string) => number | undefined, example: string): (text: string) => number {
  return (text) => {
    const value = parse(text) ?? 0;
    if (value <= 0) throw new InvalidArgumentError(`It must be above zero, such as ${example}.`);
    return value;
  };
}

/** How a node keeps its disks and memory from filling. The parsed flags are its `HousekeepingOptions`. */
export function addHousekeepingFlags(command: Command): Command {
  const durationMs = positive(parseDurationMs, "30s");
  const bytes = positive((text) => Quantity.tryParse(text)?.toUnits(), "10Mi");
  return command
    .option(
      "--image-gc-high-threshold <percent>",
      "remove unused images once their disk is this full (85)",
      wholeNumber(100),
    )
    .option("--image-gc-low-threshold <percent>", "stop removing them at this level (80)", wholeNumber(100))
    .option("--minimum-image-ttl-duration <duration>", "never remove an image younger than this (2m)", durationMs)
    .option("--eviction-hard <list>", "evict pods below these, such as memory.available<100Mi,nodefs.available<10%")
    .option(
      "--eviction-pressure-transition-period <duration>",
      "report pressure for this long after it ends (5m)",
      durationMs,
    )
    .option("--container-log-max-size <quantity>", "rotate a container's log at this size (10Mi)", bytes)
    .option("--housekeeping-interval <duration>", "how often all these are checked (10s)", durationMs);
}

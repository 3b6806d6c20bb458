import { Quantity } from "../../api/quantity.ts";
import { UserError } from "../../environment/errors.ts";

export const SIGNALS = [
  "memory.available",
  "nodefs.available",
  "nodefs.inodesFree",
  "imagefs.available",
  "imagefs.inodesFree",
] as const;
export type Signal = (typeof SIGNALS)[number];

/** The least that must be left of something: an amount, or a percentage of its capacity. */
export type Threshold = { readonly signal: Signal; readonly least: number; readonly isPercentage: boolean };

/** Named as the kubelet's flags are. Durations are in milliseconds, and the size in bytes. */
export type HousekeepingOptions = {
  readonly imageGcHighThreshold?: number;
  readonly imageGcLowThreshold?: number;
  readonly minimumImageTtlDuration?: number;
  /** Such as `memory.available<100Mi,nodefs.available<10%`. Empty means never. */
  readonly evictionHard?: string;
  readonly evictionPressureTransitionPeriod?: number;
  readonly containerLogMaxSize?: number;
  readonly housekeepingInterval?: number;
};

export type HousekeepingSettings = {
  readonly imageGcHighThreshold: number;
  readonly imageGcLowThreshold: number;
  readonly minimumImageAgeMs: number;
  readonly thresholds: readonly Threshold[];
  readonly pressureTransitionMs: number;
  readonly containerLogMaxBytes: number;
  readonly housekeepingIntervalMs: number;
};

const KUBELET_THRESHOLDS =
  "memory.available<100Mi,nodefs.available<10%,nodefs.inodesFree<5%,imagefs.available<15%,imagefs.inodesFree<5%";

function parseThreshold(text: string): Threshold {
  const [name, amount = "", ...extra] = text.trim().split("<");
  const signal = SIGNALS.find((each) => each === name);
  const isPercentage = /^\d+(\.\d+)?%$/.test(amount);
  const least = isPercentage ? Number.parseFloat(amount) : Quantity.tryParse(amount)?.toUnits();
  if (signal === undefined || least === undefined || least < 0 || (isPercentage && least > 100) || extra.length > 0) {
    const form = `Write SIGNAL<QUANTITY or SIGNAL<PERCENT%, where SIGNAL is one of ${SIGNALS.join(", ")}.`;
    throw new UserError(`--eviction-hard cannot use "${text}". ${form}`);
  }
  return { signal, least, isPercentage };
}

/**
 * Fills in the kubelet's defaults. A node that does not isolate its pods is someone's workstation, whose full disk
 * is not their doing, so it evicts only if asked to.
 */
export function resolveHousekeeping(options: HousekeepingOptions, isolates: boolean): HousekeepingSettings {
  const { imageGcHighThreshold = 85, imageGcLowThreshold = Math.min(80, imageGcHighThreshold) } = options;
  if (imageGcLowThreshold > imageGcHighThreshold) {
    const cause = `--image-gc-low-threshold (${imageGcLowThreshold}) is above --image-gc-high-threshold (${imageGcHighThreshold})`;
    throw new UserError(`${cause}. Images are removed from the high one down to the low one.`);
  }
  const evictionHard = options.evictionHard ?? (isolates ? KUBELET_THRESHOLDS : "");
  return {
    imageGcHighThreshold,
    imageGcLowThreshold,
    minimumImageAgeMs: options.minimumImageTtlDuration ?? 2 * 60_000,
    thresholds: evictionHard.split(",").filter(Boolean).map(parseThreshold),
    pressureTransitionMs: options.evictionPressureTransitionPeriod ?? 5 * 60_000,
    containerLogMaxBytes: options.containerLogMaxSize ?? 10 * 1024 * 1024,
    housekeepingIntervalMs: options.housekeepingInterval ?? 10_000,
  };
}

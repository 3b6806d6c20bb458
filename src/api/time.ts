import { withCache } from "../environment/bounded-map.ts";

/** Every write is stamped with the time, and those of one second then share one string. */
const formatSeconds = withCache(16, (seconds: number) => new Date(seconds * 1000).toISOString().replace(".000", ""));

/** A Time field: whole seconds, such as `2030-01-01T00:00:00Z`. */
export function formatTime(ms: number): string {
  return formatSeconds(Math.floor(ms / 1000));
}

/** A MicroTime field, such as `2030-01-01T00:00:00.250000Z`. */
export function formatMicroTime(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 23)}000Z`;
}

export function parseTimeMs(time: string | null | undefined): number | undefined {
  const ms = time ? Date.parse(time) : Number.NaN;
  return Number.isNaN(ms) ? undefined : ms;
}

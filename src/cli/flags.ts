import { InvalidArgumentError } from "commander";
import { parseDurationMs } from "../api/duration.ts";

/** A parser for a flag that takes a whole number. */
export function wholeNumber(most: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? "0 or more" : `from 0 to ${most}`;
    throw new InvalidArgumentError(`It must be a whole number, ${range}.`);
  };
}

/** A parser for a flag that takes a comma-separated list of these words. */
export function listOf<Word extends string>(words: readonly Word[]): (text: string) => Word[] {
  return (text) =>
    text.split(",").map((item) => {
      const word = words.find((candidate) => candidate === item.trim());
      if (word === undefined) throw new InvalidArgumentError(`"${item}" is not one of ${words.join(", ")}.`);
      return word;
    });
}

/** A parser for a flag that may be given more than once. */
export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** A parser for a flag that takes a length of time. */
export function durationMs(text: string): number {
  const ms = parseDurationMs(text);
  if (ms === undefined || ms < 0) throw new InvalidArgumentError("It must be a duration, such as 30s, 5m or 1h30m.");
  return ms;
}

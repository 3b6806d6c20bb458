import { expect, test } from "vitest";
import { millisecondsOf } from "./time.ts";

test.each([
  [250, 250],
  ["1h30m", 5_400_000],
  ["2d", 172_800_000],
  ["1d1s", 86_401_000],
])("%s is %d ms", (duration, ms) => expect(millisecondsOf(duration)).toBe(ms));

test.each([-1, "ten", "1d-1h", "1dx", "-5s", ""])("%j is no duration", (duration) => {
  expect(() => millisecondsOf(duration)).toThrow("is not a duration");
});

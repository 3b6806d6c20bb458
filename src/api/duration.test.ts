import { expect, test } from "vitest";
import { formatAge, formatDuration, parseDurationMs } from "./duration.ts";

test.each([
  ["0", 0, "0s"],
  ["1h", 3_600_000, "1h0m0s"],
  ["1.5m", 90_000, "1m30s"],
  ["10s", 10_000, "10s"],
  ["1s500ms", 1500, "1.5s"],
  ["-.2s", -200, "-200ms"],
  ["1500ns", 0.0015, "1.5µs"],
])("%s is %d ms, written %s", (text, ms, written) => {
  expect(parseDurationMs(text)).toBe(ms);
  expect(formatDuration(ms)).toBe(written);
});

test.each(["", "-", "5", "1d", "1h 2m", "s", "3000000h"])("%j is not a duration", (text) => {
  expect(parseDurationMs(text)).toBeUndefined();
});

test.each([
  ["-5s", "<invalid>"],
  ["-1s", "0s"],
  ["119s", "119s"],
  ["2m", "2m"],
  ["9m59s", "9m59s"],
  ["179m59s", "179m"],
  ["3h5m", "3h5m"],
  ["47h", "47h"],
  ["49h", "2d1h"],
  ["200h", "8d"],
  ["17544h", "2y1d"],
])("an age of %s shows as %s", (text, want) => {
  expect(formatAge(parseDurationMs(text))).toBe(want);
});

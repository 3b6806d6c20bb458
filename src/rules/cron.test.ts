import { CronExpressionParser } from "cron-parser";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatRunTime, isTimeZone, latestRunMs, nextRunMs, parseSchedule, scheduleProblem } from "./cron.ts";

function runs(text, zone, from, count) {
  const schedule = parseSchedule(text, zone);
  let atMs = Date.parse(from);
  return Array.from({ length: count }, () => {
    atMs = nextRunMs(schedule, atMs);
    return formatRunTime(schedule, atMs).slice(0, 25);
  });
}

test.each([
  ["*/20 * * * *", "UTC", "2030-01-01T00:20:00Z", ["2030-01-01T00:40:00Z", "2030-01-01T01:00:00Z"]],
  ["50/5 3 ? * ?", "UTC", "2030-01-01T00:00:00Z", ["2030-01-01T03:50:00Z", "2030-01-01T03:55:00Z"]],
  ["@weekly", "UTC", "2030-01-01T00:00:00Z", ["2030-01-06T00:00:00Z", "2030-01-13T00:00:00Z"]],
  ["@every 90s", "UTC", "2030-01-01T00:00:10Z", ["2030-01-01T00:01:40Z", "2030-01-01T00:03:10Z"]],
  ["0 0 5 JAN Fri", "UTC", "2030-01-01T00:00:00Z", ["2030-01-04T00:00:00Z", "2030-01-05T00:00:00Z"]],
  ["0 0 29 2 *", "UTC", "2030-01-01T00:00:00Z", ["2032-02-29T00:00:00Z"]],
  ["0 9 * * *", "Asia/Kathmandu", "2030-01-01T00:00:00Z", ["2030-01-01T09:00:00+05:45"]],
  ["CRON_TZ=Asia/Tokyo 0 9 * * *", "UTC", "2030-01-01T01:00:00Z", ["2030-01-02T09:00:00+09:00"]],
  ["30 2 * * *", "America/New_York", "2030-03-09T12:00:00Z", ["2030-03-11T02:30:00-04:00"]],
  [
    "30 1 * * *",
    "America/New_York",
    "2030-11-02T12:00:00Z",
    ["2030-11-03T01:30:00-04:00", "2030-11-03T01:30:00-05:00"],
  ],
])("%s in %s after %s", (text, zone, from, want) => {
  expect(runs(text, zone, from, want.length)).toEqual(want);
});

test("a date that never comes has no run", () => {
  expect(nextRunMs(parseSchedule("0 0 30 2 *"), 0)).toBeUndefined();
});

test("the latest run excludes the start of the period and includes its end", () => {
  const hourly = parseSchedule("@hourly");
  expect([latestRunMs(hourly, 0, 3_599_999), latestRunMs(hourly, 0, 7_200_000)]).toEqual([undefined, 7_200_000]);
  expect(latestRunMs(parseSchedule("@every 1m"), 5000, 200_000)).toBe(185_000);
});

test.each([
  ["0 0 * * 1-5", undefined],
  ["", "empty spec string"],
  ["* * * *", "expected exactly 5 fields, found 4: [* * * *]"],
  ["60 * * * *", "end of range (60) above maximum (59): 60"],
  ["* * 0 * *", "beginning of range (0) below minimum (1): 0"],
  ["* * * * 7", "end of range (7) above maximum (6): 7"],
  ["5-1 * * * *", "beginning of range (5) beyond end of range (1): 5-1"],
  ["*/0 * * * *", "step of range should be a positive number: */0"],
  ["1-2-3 * * * *", "too many hyphens: 1-2-3"],
  ["* * L * *", 'failed to parse int from L: strconv.Atoi: parsing "L": invalid syntax'],
  ["@reboot", "unrecognized descriptor: @reboot"],
])("the problem with %j", (text, want) => {
  expect(scheduleProblem(text)).toBe(want);
});

test("time zones are IANA names", () => {
  const names = [
    "Europe/Paris",
    "UTC",
    "Etc/GMT+5",
    "CET",
    "PST",
    "Mars/Olympus",
    "europe/paris",
    "+01:00",
    "Local",
    "",
  ];
  expect(names.filter(isTimeZone)).toEqual(["Europe/Paris", "UTC", "Etc/GMT+5", "CET"]);
});

test("agrees with cron-parser in both directions, in zones that keep one offset", () => {
  const field = (min, max) => {
    const value = fc.integer({ min, max });
    const span = fc.tuple(value, value).map(([a, b]) => `${Math.min(a, b)}-${Math.max(a, b)}`);
    return fc.oneof(
      fc.constant("*"),
      value,
      span,
      fc.integer({ min: 2, max: 5 }).map((step) => `*/${step}`),
    );
  };
  const text = fc
    .tuple(field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(1, 6))
    .map((all) => all.join(" "));
  const instant = fc.integer({ min: 1_900_000_000, max: 2_000_000_000 }).map((seconds) => seconds * 1000 + 500);
  const property = fc.property(text, fc.constantFrom("UTC", "Asia/Kolkata"), instant, (expression, tz, atMs) => {
    const theirs = () => CronExpressionParser.parse(expression, { currentDate: new Date(atMs), tz });
    const schedule = parseSchedule(expression, tz);
    expect(nextRunMs(schedule, atMs)).toBe(theirs().next().getTime());
    expect(latestRunMs(schedule, 0, atMs)).toBe(theirs().prev().getTime());
  });
  fc.assert(property, { seed: 1, numRuns: 25 });
});

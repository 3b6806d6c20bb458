import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { VirtualClock } from "./virtual-clock.ts";

test("timers fire in order, each at its own time, unless cancelled", async () => {
  const clock = new VirtualClock(0);
  const fired = [];
  const note = (name) => () => fired.push(`${name}@${clock.nowMs()}`);
  clock.after(20, note("late"));
  clock.after(10, note("first"));
  clock.after(10, () => clock.after(5, note("nested")));
  clock.after(10, note("second"));
  clock.after(12, note("cancelled"))();
  clock.after(21, note("too late"));
  await clock.advance(20);
  expect(fired).toEqual(["first@10", "second@10", "nested@15", "late@20"]);
});

test("time waits for tracked work", async () => {
  const clock = new VirtualClock(0);
  let finishedAtMs = -1;
  const slowWork = async () => {
    for (let turn = 0; turn < 20; turn++) await nextTurn();
    finishedAtMs = clock.nowMs();
  };
  clock.after(10, () => clock.track(slowWork()));
  await clock.advance(1000);
  expect(finishedAtMs).toBe(10);
});

import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { systemClock } from "../environment/clock.ts";
import { Pacer } from "./pacer.ts";

test("a burst passes a quota in each turn, in order, and then nobody waits", async () => {
  const pacer = new Pacer(systemClock, () => 2);
  const passed = [];
  const enter = async (name) => {
    await pacer.next();
    passed.push(name);
  };
  for (const name of "abcde") void enter(name);
  await Promise.resolve();
  const seen = [passed.join("")];
  for (let turn = 0; turn < 3; turn++) {
    await nextTurn();
    seen.push(passed.join(""));
  }
  expect(seen).toEqual(["ab", "abcd", "abcde", "abcde"]);
  expect(pacer.next()).toBeUndefined();
});

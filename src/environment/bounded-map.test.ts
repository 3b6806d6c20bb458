import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { withCache, withWeakCache } from "./bounded-map.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

test.each([withCache, withWeakCache])("%o remembers what was used last, and forgets the rest", (cached) => {
  const computed = [];
  const numberOf = cached(10, ({ number }) => computed.push(number));
  const [often, ...others] = Array.from({ length: 20 }, (_, number) => ({ number }));
  for (const other of others) for (const argument of [often, other]) numberOf(argument);
  expect(computed).toEqual([...Array(20).keys()]);

  numberOf(others.at(-1));
  numberOf(others[0]);
  expect(computed.slice(20)).toEqual([1]);
});

test.each([
  [withCache, true],
  [withWeakCache, false],
])("%o keeps its arguments alive: %s", async (cached, want) => {
  const sizeOf = cached(10, (list) => list.length);
  const argument = new WeakRef([1, 2]);
  sizeOf(argument.deref());
  // A weak reference holds until the end of the task that made it.
  await setImmediate();
  collectGarbage();
  expect(argument.deref() !== undefined).toBe(want);
  expect(sizeOf([])).toBe(0);
});

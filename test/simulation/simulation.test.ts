import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { PLANTED_BUGS } from "./planted-bugs.mjs";
import { describeFailure, traceLines } from "./report.ts";
import { prepare, simulate } from "./simulate.ts";

const prepared = await prepare();

test.each([2, 3])("seed %i keeps every invariant and converges", async (seed) => {
  const world = await simulate(seed, prepared);
  if (world.failure) expect.fail(describeFailure(seed, world));
  expect(world.counts["checks of capacity"]).toBeGreaterThan(0);
});

test("one seed gives an identical trace twice", async () => {
  const first = traceLines(await simulate(1, prepared));
  expect(first.length).toBeGreaterThan(100);
  expect(traceLines(await simulate(1, prepared))).toEqual(first);
});

test.each(Object.entries(PLANTED_BUGS))("the bug %s still has its one place in the source", (_, { file, right }) => {
  const source = readFileSync(new URL(`../../${file}`, import.meta.url), "utf8");
  expect(source.split(right).length - 1, `occurrences of \`${right}\` in ${file}`).toBe(1);
});

import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { PLANTED_BUGS } from "../simulation/planted-bugs.mjs";
import { amount, isSoak, SOAK_TIMEOUT_MS } from "../support/soak.ts";

const RUNNER = fileURLToPath(new URL("../simulation/run.mjs", import.meta.url));
const SEEDS = amount({ sample: 12, full: 1000 });

function run(...args) {
  return new Promise((resolve) => {
    execFile(
      process.execPath,
      [RUNNER, ...args],
      { maxBuffer: 2 ** 28, timeout: SOAK_TIMEOUT_MS },
      (error, stdout, stderr) => resolve({ hasPassed: error === null, output: stdout + stderr }),
    );
  });
}

test(`${SEEDS} seeds keep every invariant and converge`, { timeout: SOAK_TIMEOUT_MS }, async () => {
  const { hasPassed, output } = await run(`1-${SEEDS}`);
  if (isSoak) console.log(output);
  expect(hasPassed, output).toBe(true);
  expect(output).toContain(`${SEEDS} of ${SEEDS} seeds passed`);
});

test("another process replays every scenario's trace exactly", async () => {
  const [first, second] = await Promise.all([run("1-4", "--trace"), run("1-4", "--trace")]);
  const traceIn = ({ output }) => output.split("\n").filter((line) => !line.endsWith("CPU seconds"));
  expect(traceIn(first).length).toBeGreaterThan(1000);
  expect(traceIn(second)).toEqual(traceIn(first));
});

test.each(Object.entries(PLANTED_BUGS))("the planted bug %s is caught", async (name, { scenario, symptom }) => {
  const { hasPassed, output } = await run("1-400", "--bail", "--scenario", scenario, "--plant", name);
  expect(hasPassed).toBe(false);
  expect(/^Seed \d+ failed .*/m.exec(output)?.[0] ?? output).toMatch(symptom);
});

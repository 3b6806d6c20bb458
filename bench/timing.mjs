import { setTimeout as sleep } from "node:timers/promises";

export async function inParallel(count, width, task) {
  let next = 0;
  const work = async () => {
    while (next < count) await task(next++);
  };
  await Promise.all(Array.from({ length: width }, work));
}

export async function until(what, test, limitSeconds = 600, everyMs = 5) {
  const deadline = Date.now() + limitSeconds * 1000;
  while (!(await test())) {
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`);
    await sleep(everyMs);
  }
}

export async function seconds(task) {
  const start = performance.now();
  await task();
  return (performance.now() - start) / 1000;
}

export function percentile(values, fraction) {
  return values.toSorted((a, b) => a - b)[Math.min(Math.floor(values.length * fraction), values.length - 1)];
}

export const median = (values) => percentile(values, 0.5);

/** Runs each measurement in turn, round after round, and gives for each the median of every figure that it returns. */
export async function medians(rounds, ...measurements) {
  const runs = measurements.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, measure] of measurements.entries()) runs[index].push(await measure());
  }
  return runs.map((run) =>
    Object.fromEntries(Object.keys(run[0]).map((name) => [name, median(run.map((figures) => figures[name]))])),
  );
}

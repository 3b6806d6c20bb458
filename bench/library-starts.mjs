// Starts and stops clusters one after another in this process, and prints how long the starts took.
import { startCluster } from "../dist/index.js";
import { median } from "./timing.mjs";

const STARTS = 7;

const timesMs = [];
while (timesMs.length < STARTS) {
  const began = performance.now();
  const cluster = await startCluster();
  timesMs.push(performance.now() - began);
  await cluster.stop();
}
const [first, second, ...later] = timesMs;
console.log(JSON.stringify({ first, second, later: median(later) }));

import { setTimeout as sleep } from "node:timers/promises";
import { startCluster } from "../../dist/index.js";
import { startFlotilla, withServer } from "../servers.mjs";
import { table } from "../table.mjs";
import { median, medians } from "../timing.mjs";

const STARTS = 5;
const SETTLE_MS = 10_000;
const IDLE_SECONDS = 20;
const SIMULATED = ["--runtime", "simulated"];
const COMMANDS = [
  ["up", "--nodes", "0"],
  ["up", ...SIMULATED],
  ["up", "--runtime", "process"],
  ["hub", ...SIMULATED],
  ["hub", ...SIMULATED, "--members", "eu,us,ap"],
];

async function libraryStartMs() {
  const began = performance.now();
  const cluster = await startCluster();
  const tookMs = performance.now() - began;
  await cluster.stop();
  return tookMs;
}

function measureIdle() {
  return withServer(startFlotilla("up", ...SIMULATED), async (server) => {
    await sleep(SETTLE_MS);
    const before = server.cpuSeconds();
    await sleep(IDLE_SECONDS * 1000);
    return (100 * (server.cpuSeconds() - before)) / IDLE_SECONDS;
  });
}

/** How soon each way of starting is usable, and what a cluster costs while nothing happens. */
export async function startUp() {
  const rows = [];
  for (const command of COMMANDS) {
    const start = () => withServer(startFlotilla(...command), ({ startMs }) => ({ startMs }));
    const [{ startMs }] = await medians(STARTS, start);
    rows.push([`\`${command.join(" ")}\`, ms`, startMs]);
  }
  const timesMs = [];
  for (let index = 0; index < 2 + STARTS; index++) timesMs.push(await libraryStartMs());
  const [first, second, ...later] = timesMs;
  rows.push(["First `startCluster()`, ms", first], ["Second, ms", second], ["Later ones, ms", median(later)]);
  rows.push(["Idle with a simulated node, % of a core", await measureIdle()]);
  return table(["", "Flotilla"], rows);
}

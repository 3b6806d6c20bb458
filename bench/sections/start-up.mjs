import { execFileSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { startFlotilla, withServer } from "../servers.mjs";
import { table } from "../table.mjs";
import { medians } from "../timing.mjs";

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

function timeLibraryStarts() {
  const script = fileURLToPath(new URL("../library-starts.mjs", import.meta.url));
  return JSON.parse(execFileSync(process.execPath, [script], { encoding: "utf8" }));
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
  const [{ first, second, later }] = await medians(STARTS, timeLibraryStarts);
  rows.push(["First `startCluster()`, ms", first], ["Second, ms", second], ["Later ones, ms", later]);
  rows.push(["Idle with a simulated node, % of a core", await measureIdle()]);
  return table(["", "Flotilla"], rows);
}

// What `run.mjs` bundles and runs.
import { parseArgs } from "node:util";
import { describeFailure, traceLines } from "./report.ts";
import { prepare, scenarioOf, simulate } from "./simulate.ts";

const options = {
  trace: { type: "boolean" },
  bail: { type: "boolean" },
  scenario: { type: "string" },
  plant: { type: "string" },
};
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(positionals[0] ?? "")?.map((n) => n && Number(n)) ?? [];
if (first === undefined || last < first) {
  console.error("Usage: node test/simulation/run.mjs SEED[-LAST] [--trace] [--bail] [--scenario NAME] [--plant BUG]");
  process.exit(2);
}

const prepared = await prepare();
const totals = { seeds: 0, failed: 0, "virtual minutes": 0 };
let seed = first;
process.on("unhandledRejection", (error) => {
  console.log(describeFailure(seed, { failure: `with an unhandled rejection: ${error?.stack}` }));
  process.exit(1);
});

for (; seed <= last && !(values.bail && totals.failed > 0); seed++) {
  if (values.scenario && values.scenario !== scenarioOf(seed)) continue;
  const world = await simulate(seed, prepared);
  if (values.trace) console.log(traceLines(world).join("\n"));
  if (world.failure) console.log(describeFailure(seed, world) + (values.plant ? ` --plant ${values.plant}` : ""));
  totals.seeds++;
  totals.failed += world.failure ? 1 : 0;
  totals["virtual minutes"] += world.elapsedMs / 60_000;
  for (const [what, count] of Object.entries(world.counts)) totals[what] = (totals[what] ?? 0) + count;
}

const { user, system } = process.cpuUsage();
const { seeds, failed, ...counts } = { ...totals, "CPU seconds": (user + system) / 1e6 };
for (const what of Object.keys(counts).sort()) console.log(`${counts[what].toFixed(0).padStart(9)}  ${what}`);
console.log(`${seeds - failed} of ${seeds} seeds passed`);
process.exitCode = seeds > 0 && failed === 0 ? 0 : 1;

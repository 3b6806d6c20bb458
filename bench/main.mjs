// Measures Flotilla, beside Kubernetes where that makes sense, and prints the tables of docs/performance.md.
//
//   npm run bench -- [--sections main,pods|all] [--rounds N] [--alone] [--scale N]
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus, homedir, release, totalmem, type } from "node:os";
import { delimiter, join } from "node:path";
import { parseArgs } from "node:util";
import { ceiling } from "./sections/ceiling.mjs";
import { controlPlane, growth } from "./sections/control-plane.mjs";
import { dashboard } from "./sections/dashboard.mjs";
import { fleet, manyMembers } from "./sections/fleet.mjs";
import { realPods } from "./sections/real-pods.mjs";
import { startUp } from "./sections/start-up.mjs";
import { stopAll, supportScript } from "./servers.mjs";

const SECTIONS = {
  main: controlPlane,
  pods: realPods,
  start: startUp,
  growth,
  fleet,
  members: manyMembers,
  ceiling,
  dashboard,
};

const { values: flags } = parseArgs({
  options: {
    sections: { type: "string", default: "main,pods" },
    rounds: { type: "string", default: "1" },
    scale: { type: "string", default: "1" },
    alone: { type: "boolean", default: false },
  },
});
const chosen = flags.sections === "all" ? Object.keys(SECTIONS) : flags.sections.split(",");
const options = { rounds: Number(flags.rounds), scale: Number(flags.scale), alone: flags.alone };

function refuse(message) {
  console.error(message);
  process.exit(2);
}

if (!chosen.every((name) => Object.hasOwn(SECTIONS, name))) {
  refuse(`--sections takes "all" or a list of: ${Object.keys(SECTIONS).join(", ")}.`);
}
if (![options.rounds, options.scale].every((count) => Number.isInteger(count) && count > 0)) {
  refuse("--rounds and --scale take whole numbers from 1 up.");
}
if (process.getuid() !== 0 && chosen.includes("pods")) {
  refuse("The section `pods` runs containers. Run it as root, or choose others with --sections.");
}

const tools = process.env.REFERENCE_HOME ?? join(homedir(), ".cache", "flotilla-reference");
process.env.PATH = `${join(tools, "bin")}${delimiter}${process.env.PATH}`;
if (process.getuid() === 0) execFileSync(supportScript("install"), { stdio: ["ignore", process.stderr, "inherit"] });
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stopAll().then(() => process.exit(130)));

const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`${machine}, ${type()} ${release()}, Node ${process.versions.node}. Rounds: ${options.rounds}.`);
for (const name of chosen) {
  try {
    console.log(`\n### ${name}\n\n${await SECTIONS[name](options)}`);
  } catch (error) {
    console.error(`\nThe section ${name} failed:`, error);
    process.exitCode = 1;
  }
  await stopAll();
}
// A section that failed may have left watches open.
process.exit();

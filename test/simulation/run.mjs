// Runs seeds of the simulation, straight from the source. See docs/simulation.md.
//
//   node test/simulation/run.mjs SEED[-LAST] [--trace] [--bail] [--scenario NAME] [--plant BUG]
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { stableShapes } from "../../scripts/stable-shapes.mjs";
import { PLANTED_BUGS } from "./planted-bugs.mjs";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** Changes one file's text on its way into the bundle. The product has no switch for any of this. */
function plant(name) {
  if (!Object.hasOwn(PLANTED_BUGS, name)) throw new Error(`Choose a bug from: ${Object.keys(PLANTED_BUGS).join(", ")}`);
  const { file, right, wrong } = PLANTED_BUGS[name];
  const pieces = readFileSync(join(root, file), "utf8").split(right);
  if (pieces.length !== 2) throw new Error(`Cannot plant ${name}: ${file} must hold exactly one \`${right}\``);
  const load = ({ path }) => (path === join(root, file) ? { contents: pieces.join(wrong), loader: "ts" } : undefined);
  return { name, setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, load) };
}

const plantAt = process.argv.indexOf("--plant");
const plugins = plantAt === -1 ? [] : [plant(process.argv[plantAt + 1])];
const directory = mkdtempSync(join(tmpdir(), "flotilla-simulation-"));
process.on("exit", () => rmSync(directory, { recursive: true }));
symlinkSync(join(root, "node_modules"), join(directory, "node_modules"));

await build({
  entryPoints: [join(root, "test/simulation/main.ts")],
  outdir: directory,
  outExtension: { ".js": ".mjs" },
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  packages: "external",
  plugins: [...plugins, stableShapes],
});
await import(pathToFileURL(join(directory, "main.mjs")).href);

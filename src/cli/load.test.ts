import { cp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { runCli } from "../../test/support/cli.ts";
import { scratchDirectory } from "../../test/support/cluster.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** Loaded before the command, to print what the engine made of the program. */
const OBSERVER = `
const { Script } = require("node:vm");
const run = Script.prototype.runInThisContext;
Script.prototype.runInThisContext = function (...args) {
  console.log(this.cachedDataRejected === false ? "from bytecode" : "from source");
  return run.apply(this, args);
};`;
const OTHER_NODE = `Object.defineProperty(process, "version", { value: "v20.0.0" });`;
const NEVER_STARTS = `
require("node:fs/promises").mkdtemp = () => new Promise(() => {});
require("node:module").syncBuiltinESMExports();`;

/** Runs a cluster from a copy of the package, in which `edits` have changed some files of dist/. */
async function runCopy({ edits = {}, preload = "", flags = "" }) {
  const dir = await scratchDirectory();
  for (const name of ["bin", "dist", "package.json"]) await cp(join(ROOT, name), join(dir, name), { recursive: true });
  await symlink(join(ROOT, "node_modules"), join(dir, "node_modules"));
  await writeFile(join(dir, "preload.cjs"), `${OBSERVER}\n${preload}`);
  for (const [name, edit] of Object.entries(edits)) await edit(join(dir, "dist", name));

  const env = { ...process.env, NODE_OPTIONS: `--require ./preload.cjs ${flags}` };
  const args = ["run", "--runtime", "simulated", "--", process.execPath, "--version"];
  return runCli(args, { executable: join(dir, "bin/flotilla.js"), cwd: dir, env });
}

const rewriting = (change) => async (path) => writeFile(path, change(await readFile(path)));
const empty = rewriting(() => "");
const damage = rewriting((bytes) => bytes.fill(0, 1_000_000, 1_004_096));
const editInPlace = rewriting((bytes) => String(bytes).replace("in one process", "in ONE process"));

test.each([
  { name: "as built", want: ["from bytecode"] },
  { name: "without bytecode", edits: { "program.bytecode": rm } },
  { name: "with an empty file for it", edits: { "program.bytecode": empty } },
  { name: "with damaged bytecode", edits: { "program.bytecode": damage } },
  { name: "after an edit that keeps the source's length", edits: { "program.cjs": editInPlace } },
  { name: "on another release of Node", preload: OTHER_NODE },
  { name: "with other engine flags", flags: "--max-old-space-size=1000" },
  { name: "on a Node that cannot require an ES module", flags: "--no-experimental-require-module", want: [] },
])("the command starts a cluster $name", async ({ want = ["from source"], ...changes }) => {
  const { code, stdout, stderr } = await runCopy(changes);
  expect(code, stderr).toBe(0);
  expect(stdout.trim().split("\n")).toEqual([...want, process.version]);
});

test("a command that never finishes does not pass for one that succeeded", async () => {
  expect((await runCopy({ preload: NEVER_STARTS })).code).toBe(13);
});

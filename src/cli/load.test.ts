import { cp, readdir, readFile, rename, rm, symlink, writeFile } from "node:fs/promises";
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

async function copyOfPackage() {
  const dir = await scratchDirectory();
  for (const name of ["bin", "dist", "package.json"]) await cp(join(ROOT, name), join(dir, name), { recursive: true });
  await symlink(join(ROOT, "node_modules"), join(dir, "node_modules"));
  await writeFile(join(dir, "observer.cjs"), OBSERVER);
  const bytecode = (await readdir(join(dir, "dist"))).find((name) => name.endsWith(".bytecode"));
  return { dir, bytecode: join(dir, "dist", bytecode) };
}

const halve = async (path) => writeFile(path, (await readFile(path)).subarray(0, 1_000_000));
const fromElsewhere = (path) => rename(path, path.replace(`-${process.arch}.`, "-mips."));

test.each([
  { name: "as built", want: ["from bytecode"] },
  { name: "without bytecode", change: rm, want: ["from source"] },
  { name: "with bytecode that was cut short", change: halve, want: ["from source"] },
  { name: "with another processor's bytecode", change: fromElsewhere, want: ["from source"] },
  { name: "with other engine flags", flags: "--max-old-space-size=1000", want: ["from source"] },
  { name: "on a Node that cannot require an ES module", flags: "--no-experimental-require-module", want: [] },
])("the command starts a cluster $name", async ({ change, flags = "", want }) => {
  const { dir, bytecode } = await copyOfPackage();
  await change?.(bytecode);
  const env = { ...process.env, NODE_OPTIONS: `--require ./observer.cjs ${flags}` };
  const args = ["run", "--runtime", "simulated", "--", process.execPath, "--version"];

  const { code, stdout, stderr } = await runCli(args, { executable: join(dir, "bin/flotilla.js"), cwd: dir, env });

  expect(code, stderr).toBe(0);
  expect(stdout.trim().split("\n")).toEqual([...want, process.version]);
});

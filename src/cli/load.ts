/**
 * What the `flotilla` command runs first. Finding, reading and parsing modules would be half of a cluster's start, so the
 * build also leaves the whole program as one script, with its bytecode: see scripts/precompile.mjs.
 */
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Script } from "node:vm";

function runPrecompiled(): void {
  const url = new URL("./program.cjs", import.meta.url);
  // A package may have been built elsewhere. The engine checks the flags that bytecode was made with, and compiles the
  // source if they differ, but it would take that of another processor or of a Node with other patches, and might crash.
  const bytecode = new URL(`./${process.version}-${process.platform}-${process.arch}.bytecode`, import.meta.url);
  const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
  const script = new Script(readFileSync(url, "utf8"), { filename: "program.cjs", cachedData });
  const program: (require: NodeJS.Require, moduleUrl: string) => void = script.runInThisContext();
  program(createRequire(url), url.href);
}

// A script can only `require` its dependencies, and Node 21 to 22.11 cannot do that with those that are ES modules.
if (process.features.require_module) runPrecompiled();
else await import("./main.ts");

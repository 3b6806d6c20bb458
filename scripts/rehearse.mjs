// Starts and stops a throwaway cluster, and saves the bytecode of the functions that this called. The bytecode of all
// the others would take longer to load than they take to compile when they are needed.
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Script } from "node:vm";

const url = new URL("../dist/program.cjs", import.meta.url);
const script = new Script(readFileSync(url, "utf8"), { filename: "program.cjs" });
const bytecode = new URL(`${process.version}-${process.platform}-${process.arch}.bytecode`, url);
process.on("exit", () => writeFileSync(bytecode, script.createCachedData()));

process.argv.push("run", "--runtime", "simulated", "--", process.execPath, "--version");
script.runInThisContext()(createRequire(url), url.href);

/** What the `flotilla` command runs first. */
import { compileProgram, runProgram } from "./precompiled.ts";

// A script can only `require` its dependencies. With those that are ES modules, Node 21 to 22.11 fail, and 22.12 and
// the first releases of 23 print a warning.
const warnsOfRequire = /^(22\.12|23\.[0-4])\./.test(process.versions.node);

// Being awaited, a command that never finishes makes Node exit with 13, and cannot pass for one that succeeded.
if (process.features.require_module && !warnsOfRequire) await runProgram(compileProgram());
else await (await import("./main.ts")).main();

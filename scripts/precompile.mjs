// Leaves the command line as one script, dist/program.cjs, with its bytecode beside it. src/cli/precompiled.ts runs them.
import { spawnSync } from "node:child_process";
import { build } from "esbuild";

const REHEARSAL_TIMEOUT_MS = 60_000;

/** `options` are those that every bundle of the source is built with. */
export async function precompile(options) {
  await build({
    ...options,
    entryPoints: ["src/cli/main.ts"],
    outdir: "dist",
    entryNames: "program",
    outExtension: { ".js": ".cjs" },
    format: "cjs",
    banner: { js: "(function (require, moduleUrl) { const module = {};" },
    footer: { js: "return module.exports; })" },
    define: { "import.meta.url": "moduleUrl" },
    // A module that is imported dynamically still runs only then.
    supported: { "dynamic-import": false },
  });

  const rehearsal = spawnSync(process.execPath, ["scripts/rehearse.mjs"], {
    timeout: REHEARSAL_TIMEOUT_MS,
    killSignal: "SIGKILL",
    encoding: "utf8",
  });
  // A sandbox may forbid listening on loopback. That costs some speed, and is no reason to refuse an install.
  if (rehearsal.status !== 0) console.warn(`Flotilla will start slower: its rehearsal failed.\n${rehearsal.stderr}`);
}

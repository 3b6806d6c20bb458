// Bundles src/ into dist/. A dynamic import becomes a chunk of its own, which keeps it out of start-up.
//
//   node scripts/build.mjs [--no-types]
import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { precompile } from "./precompile.mjs";
import { writeDescriptions } from "./schema/descriptions.mjs";
import { stableShapes } from "./stable-shapes.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const forNode = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  packages: "external",
  plugins: [stableShapes],
  logLevel: "warning",
};

await build({
  ...forNode,
  entryPoints: { index: "src/cluster/index.ts", cli: "src/cli/load.ts", precompiled: "src/cli/precompiled.ts" },
  outdir: "dist",
  splitting: true,
  format: "esm",
});
await precompile(forNode);

// The dashboard's page. Its server reads these files by name.
await build({
  entryPoints: ["main.tsx", "index.html", "icon.svg"].map((name) => `src/dashboard/browser/${name}`),
  outdir: "dist/dashboard",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  logLevel: "warning",
});
copyFileSync("node_modules/preact/LICENSE", "dist/dashboard/preact.LICENSE");

writeDescriptions("dist");

if (!process.argv.includes("--no-types")) {
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
}

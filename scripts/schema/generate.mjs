// Writes src/api/types/ from a running Kubernetes API server. Needs kubectl on the PATH.
//
//   node scripts/schema/generate.mjs KUBECONFIG
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { readReference } from "./reference.mjs";
import { typeScriptFiles } from "./typescript.mjs";

const reference = readReference(process.argv[2]);
process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
for (const [name, source] of typeScriptFiles(reference)) writeFileSync(`src/api/types/${name}.ts`, String(source));
execFileSync("node_modules/.bin/biome", ["check", "--write", "src/api/types"], { stdio: "inherit" });

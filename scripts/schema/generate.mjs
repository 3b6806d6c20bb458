// Writes src/api/generated/ and src/api/types/ from a running Kubernetes API server and its binary.
// Needs kubectl on the PATH.
//
//   node scripts/schema/generate.mjs KUBECONFIG KUBE_APISERVER_BINARY
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { readGoStructs } from "./go-types.mjs";
import { readReference } from "./reference.mjs";
import { buildTable } from "./table.mjs";
import { typeScriptFiles } from "./typescript.mjs";

const [kubeconfig, binaryPath] = process.argv.slice(2);
if (binaryPath === undefined) {
  console.error("usage: node scripts/schema/generate.mjs KUBECONFIG KUBE_APISERVER_BINARY");
  process.exit(2);
}

const reference = readReference(kubeconfig);
const table = buildTable(reference.schemas, readGoStructs(readFileSync(binaryPath)));

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
writeFileSync("src/api/generated/schemas.json", `${JSON.stringify(table, null, 1)}\n`);
for (const [name, source] of typeScriptFiles(reference, table)) {
  writeFileSync(`src/api/types/${name}.ts`, String(source));
}
execFileSync("node_modules/.bin/biome", ["check", "--write", "src/api/types"], { stdio: "inherit" });

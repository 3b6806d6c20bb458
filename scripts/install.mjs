// Installs the dependencies unless node_modules already matches the lockfile, so that
// `npm start` and `npm test` work on a fresh clone and cost nothing afterwards.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const packagesIn = (path) => JSON.parse(readFileSync(new URL(path, root), "utf8")).packages;

function isInstalled() {
  const record = "node_modules/.package-lock.json";
  if (!existsSync(new URL(record, root))) return false;
  const installed = packagesIn(record);
  return Object.entries(packagesIn("package-lock.json"))
    .filter(([path, wanted]) => path !== "" && !wanted.optional)
    .every(([path, wanted]) => installed[path]?.version === wanted.version);
}

if (!isInstalled()) {
  // Every native dependency ships prebuilt, so no install script and no compiler is needed.
  const args = ["ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund"];
  const { status } = spawnSync("npm", args, { cwd: root, stdio: "inherit", shell: process.platform === "win32" });
  process.exitCode = status ?? 1;
}

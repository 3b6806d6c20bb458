import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { startCli } from "../support/cli.ts";
import { scratchDirectory } from "../support/cluster.ts";
import { CURRENT_NODE, toolEnvironment } from "./support/command.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const CONSUMER = `
import { core, fleetCluster, startCluster, startFleet } from "flotilla";

await using cluster = await startCluster({ store: "embedded" });
const spec = { containers: [{ name: "web", image: "127.0.0.1:5000/web:1" }] };
await cluster.client.create(core.Pods, { metadata: { namespace: "default", name: "web" }, spec });
const pod: core.Pod = await cluster.waitFor(core.Pods, { name: "web" }, (each) => each.status?.phase === "Running");
console.log(pod.spec.nodeName);

// @ts-expect-error The types are real: a pod has no such field.
pod.spec.replicas;

await using fleet = await startFleet({ members: ["eu"], clock: "virtual" });
await using outage = await fleet.faults.cutOffMember("eu");
await fleet.clock.advance("45s");
await fleet.waitFor(fleetCluster.Clusters, { name: "eu" }, ({ spec }) => spec.taints?.length);
await fleet.members.eu.waitFor(core.Nodes, { name: "node-1" });

// @ts-expect-error So are the names of the members.
fleet.members.us;
`;

async function run(cwd, [program, ...args], env = process.env) {
  const running = promisify(execFile)(program, args, { cwd, env });
  const { stdout } = await running.catch((error) => Promise.reject(new Error(`${error.message}${error.stdout}`)));
  return stdout.trim();
}

/** Packs a clone, so that the build does not replace dist/ under other tests. */
async function tarball() {
  const clone = await scratchDirectory();
  await run(clone, ["git", "clone", "--quiet", ROOT, "."]);
  await run(clone, ["node", "scripts/install.mjs"]);
  return join(clone, (await run(clone, ["npm", "pack", "--silent"])).split("\n").at(-1));
}

/** The dashboard's page, and each file that it names, come from the installed package. */
async function expectDashboard(project) {
  const flags = ["--runtime", "simulated", "--port", "0", "--data-dir", join(project, "data")];
  const up = startCli(["up", ...flags], { cwd: project, executable: "node_modules/.bin/flotilla" });
  const [link] = await up.printed(/^http:\S+#token=\S+$/m);
  const page = await (await fetch(link)).text();
  const paths = [...page.matchAll(/(?:src|href)="(.+?)"/g)].map(([, path]) => path);
  expect(paths).toContain("/main.js");
  for (const path of paths) expect((await fetch(new URL(path, link))).status, path).toBe(200);
  await up.stop();
}

test.each([
  ["a tarball", tarball],
  ["a git URL", () => `git+file://${ROOT}`],
])("installed from %s, the command and the library work on this Node and a current one", async (_, source) => {
  const project = await scratchDirectory();
  const { devDependencies } = JSON.parse(await readFile(join(ROOT, "package.json"), "utf8"));
  await writeFile(join(project, "package.json"), '{"type": "module"}');
  await writeFile(join(project, "consumer.ts"), CONSUMER);
  await run(project, ["npm", "install", "--no-audit", await source(), `@types/node@${devDependencies["@types/node"]}`]);
  const options = ["--strict", "--module", "nodenext", "--target", "es2022", "--types", "node"];
  await run(project, [join(ROOT, "node_modules/.bin/tsc"), ...options, "consumer.ts"]);

  for (const node of [process.execPath, CURRENT_NODE]) {
    const env = { ...toolEnvironment, PATH: `${dirname(node)}:${toolEnvironment.PATH}` };
    expect(await run(project, [node, "consumer.js"])).toBe("node-1");
    const command = [
      "node_modules/.bin/flotilla",
      "run",
      "--runtime",
      "process",
      "--",
      "kubectl",
      "get",
      "nodes",
      "-o",
      "wide",
    ];
    const version = (await run(project, [node, "--version"])).slice(1);
    expect(await run(project, command, env)).toMatch(new RegExp(`node-1 +Ready .* process://${version}`));
  }
  await expectDashboard(project);
});

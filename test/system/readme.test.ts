import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { outputOf, startCommand } from "./support/command.ts";
import { eventually, startHost } from "./support/host.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const README = readFileSync(join(ROOT, "README.md"), "utf8");
const home = mkdtempSync(join(tmpdir(), "flotilla-readme-"));
const clone = join(home, "flotilla");
let host = null;

function blockWith(language, text) {
  const blocks = [...README.matchAll(/^```(\w+)\n(.*?)^```$/gms)].filter(([, name]) => name === language);
  return blocks.find(([, , body]) => body.includes(text))[2];
}

/** A shell in the clone, as a user without root who has run `npm link`. Its process group is the terminal's job. */
function asUser(script) {
  const settings = [`HOME=${home}`, `PATH=${home}/bin:${dirname(process.execPath)}:/usr/bin:/bin`];
  // `npm run` passes on root's settings, such as its cache directory.
  const unset = Object.keys(process.env).flatMap((name) => (name.startsWith("npm_") ? ["--unset", name] : []));
  const user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"];
  return [...user, "env", ...unset, ...settings, "bash", "-ec", `cd "$0"; ${script}`, clone];
}

beforeAll(async () => {
  const prepare = `git clone --quiet "$1" "$2" && mkdir "$3/bin" && ln -s "$2/bin/flotilla.js" "$3/bin/flotilla"
    npm config ls --json | jq -r '"registry=\\(.registry)"' >"$3/.npmrc" && chown -R nobody:nogroup "$3"`;
  await outputOf(startCommand(["bash", "-ec", prepare, "bash", ROOT, clone, home], { input: "" }), "cloning");
  // The throwaway host has no way out, so the step of `npm start` that downloads is taken outside it.
  await outputOf(startCommand(asUser("node scripts/install.mjs"), { input: "" }), "installing");
  host = await startHost();
});
afterAll(async () => {
  await host?.stop();
  rmSync(home, { recursive: true, force: true });
});

const processesOfUser = async () =>
  (await host.run(["pgrep", "--list-full", "--uid", "nobody", "--runstates", "R,S,D"])).stdout;

/** Starts a command as a terminal does, and gives a way to press Ctrl-C. */
function inTerminal(script) {
  const running = host.start(["setsid", "--wait", ...asUser(`echo $$ >"$HOME/job"; ${script}`)]);
  const printed = (pattern) =>
    eventually(() => pattern.exec(running.output.stdout)?.[1] ?? expect.fail(JSON.stringify(running.output)));
  async function interrupt() {
    await host.sh('kill -INT -- "-$(<"$1/job")"', home);
    await eventually(async () => expect(await processesOfUser()).toBe(""));
  }
  return { printed, interrupt };
}

test("npm start serves the example from three replicas, stops on Ctrl-C, and finds the same objects again", async () => {
  const [command] = blockWith("sh", "npm start").split("\n");
  async function startAndAsk() {
    const terminal = inTerminal(command);
    const exporting = await terminal.printed(/^(export KUBECONFIG=.*)$/m);
    const curl = await terminal.printed(/^(curl http:\/\/127\.0\.0\.1:\d+)$/m);
    const answers = await host.sh(`for attempt in 1 2 3 4 5 6; do ${curl} --silent; done`);
    const pods = await host.sh(`${exporting}; kubectl get pods -o name`);
    await terminal.interrupt();
    expect([...new Set(answers.split("\n"))].sort()).toEqual(pods.replaceAll("pod/", "Hello from ").split("\n"));
    return pods.split("\n");
  }
  const pods = await startAndAsk();
  expect(pods).toHaveLength(3);
  expect(await startAndAsk()).toEqual(pods);
});

test("the fleet example prints what the README shows", async () => {
  const terminal = inTerminal(blockWith("sh", "flotilla hub"));
  await terminal.printed(/^(export KUBECONFIG=.*)$/m);
  const lines = blockWith("console", "flotilla cordon").trimEnd().split("\n");
  const commands = lines.filter((line) => line.startsWith("$ ")).map((line) => line.slice(2));
  const output = await outputOf(host.start(asUser(commands.join("\n")), { input: "" }), "the example");
  await terminal.interrupt();
  expect(output).toBe(lines.filter((line) => !line.startsWith("$ ")).join("\n"));
});

test("the library example runs", async () => {
  const input = blockWith("js", "startCluster");
  expect(await host.run(asUser("node --input-type=module"), { input })).toEqual({ code: 0, stdout: "", stderr: "" });
});

test("without root, a read-only directory and containerd are each refused in one line", async () => {
  const cases = [
    ["mkdir -m 555 ../locked; flotilla up --nodes 0 --data-dir ../locked", /^flotilla: .*read-only.*--data-dir\.\n$/],
    ["flotilla up", /^flotilla: .*root.*--runtime process.*\n$/],
  ];
  for (const [script, message] of cases) {
    expect(await host.run(asUser(script))).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(message) });
  }
});

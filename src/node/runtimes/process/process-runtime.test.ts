import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchDirectory } from "../../../../test/support/cluster.ts";
import { eventually, startProcessCluster } from "../../../../test/support/host-pods.ts";
import { ConfigMaps, Pods } from "../../../api/types/core-v1.ts";

const stateOf = (pod) => pod.status.containerStatuses[0].state;
const hasEnded = (pod) => stateOf(pod).terminated;

/** A script for a background process that holds a connection to us for as long as it lives. */
async function lifeline() {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const connected = once(server, "connection").then(([socket]) => socket.resume());
  const script = `node -e 'require("net").connect(${server.address().port}, "127.0.0.1")' &`;
  return { script, connected, cut: connected.then((socket) => once(socket, "close")) };
}

test("a pod gets a clean environment, its volumes under a root, and its exit code and output reported", async () => {
  vi.stubEnv("FLOTILLA_TEST_SECRET", "leaked");
  onTestFinished(() => vi.unstubAllEnvs());
  const { client, run, when, log } = await startProcessCluster();
  await client.create(ConfigMaps, { metadata: { namespace: "default", name: "settings" }, data: { colour: "red" } });
  const script =
    'echo "$HOSTNAME [$FLOTILLA_TEST_SECRET] $OWN"; ls "$FLOTILLA_ROOT/etc/app"; cat etc/app/colour; exit 3';
  const volumeMounts = [
    { name: "scratch", mountPath: "/etc/app/inner" },
    { name: "settings", mountPath: "/etc/app" },
  ];
  const volumes = [
    { name: "settings", configMap: { name: "settings" } },
    { name: "scratch", emptyDir: {} },
  ];
  await run("app", script, { env: [{ name: "OWN", value: "a $b" }], volumeMounts }, { volumes });
  expect(stateOf(await when("app", hasEnded)).terminated).toMatchObject({ exitCode: 3, reason: "Error" });
  expect(await log("app")).toBe("app [] a $b\ncolour\ninner\nred");

  await run("missing", "", { command: ["no-such-program"] });
  expect(stateOf(await when("missing", hasEnded)).terminated).toMatchObject({ exitCode: 128, reason: "StartError" });
  const { waiting } = stateOf(await run("image", "", { image: "127.0.0.1:5000/web:1" }));
  expect(waiting.message).toContain("--runtime containerd");
});

test("a pod that ignores SIGTERM is killed with everything that it started", async () => {
  const { client, run } = await startProcessCluster();
  const { script, connected, cut } = await lifeline();
  await run("stubborn", `trap "" TERM; ${script} wait`);
  await connected;
  await client.delete(Pods, { namespace: "default", name: "stubborn" }, { gracePeriodSeconds: 1 });
  await expect(cut).resolves.toEqual([false]);
});

test("pods die when Flotilla is killed outright", async () => {
  const { script, connected, cut } = await lifeline();
  const directory = await scratchDirectory();
  const containers = [{ name: "main", image: "host", command: ["sh", "-c", `${script} wait`] }];
  writeFileSync(
    `${directory}/pod.json`,
    JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: "app" }, spec: { containers } }),
  );
  const flags = [
    "--runtime=process",
    "--store=memory",
    "--port=0",
    `--data-dir=${directory}/data`,
    `--apply=${directory}/pod.json`,
  ];
  const flotilla = spawn(process.execPath, ["bin/flotilla.js", "up", ...flags], { stdio: "ignore" });
  onTestFinished(() => void flotilla.kill());
  await connected;
  flotilla.kill("SIGKILL");
  await expect(cut).resolves.toEqual([false]);
});

test("exec and attach carry input, both outputs, the exit code and a terminal's size", async () => {
  const { run, exec, open } = await startProcessCluster();
  await run("app", "while read line; do echo heard $line; done", { stdin: true, stdinOnce: true });

  const piped = await exec("app", "tr a-z A-Z; echo oops >&2; exit 42", "stdin=1&stdout=1&stderr=1");
  piped.send(0, "quiet");
  piped.send(255, "\0");
  const [, stdout, stderr, status] = await piped.closed;
  expect([stdout, stderr]).toEqual(["QUIET", "oops\n"]);
  expect(JSON.parse(status).details.causes).toEqual([{ reason: "ExitCode", message: "42" }]);

  const terminal = await exec(
    "app",
    'until [ "$(stty size)" = "33 111" ]; do sleep 0.02; done; echo sized',
    "stdin=1&stdout=1&tty=1",
  );
  terminal.send(4, '{"Width":111,"Height":33}');
  expect((await terminal.closed)[1]).toBe("sized\r\n");

  const missing = await open("app", "exec?stdout=1&command=no-such-program");
  expect(JSON.parse((await missing.closed)[3]).message).toContain("executable file not found");

  const attached = await open("app", "attach?stdin=1&stdout=1");
  attached.send(0, "hello\n");
  attached.send(255, "\0");
  expect((await attached.closed)[1]).toBe("heard hello\n");
});

test("a pod is reached at its own address, through port-forward and the proxy, and is measured", async () => {
  const { run, log, open, http } = await startProcessCluster();
  const program = `const server = require("http").createServer((request, response) => {
    response.writeHead(302, { location: "/next" }).end(request.url + " " + request.headers.authorization);
  }).listen(0, process.env.IP, () => console.log(server.address().port))`;
  const env = [{ name: "IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } }];
  const pod = await run("web", "", { command: ["node", "-e", program], env });
  const port = Number(await eventually(async () => (await log("web")).match(/^\d+/)[0]));
  expect(pod.status.podIP).toMatch(/^127\./);
  await expect(once(connect(port, "127.0.0.1"), "connect")).rejects.toThrow("ECONNREFUSED");

  const forwarded = await open("web", `portforward?ports=${port}`, "v4.channel.k8s.io");
  forwarded.send(0, "GET /forwarded HTTP/1.0\r\n\r\n");
  expect((await forwarded.closed)[0]).toContain("/forwarded undefined");

  const proxy = `/api/v1/namespaces/default/pods/web:${port}/proxy`;
  const answer = await http("GET", `${proxy}/a%2Fb?c=d`, { headers: { authorization: "Basic private" } });
  expect([answer.text, answer.headers.location]).toEqual(["/a%2Fb?c=d undefined", `${proxy}/next`]);

  if (process.platform !== "linux") return;
  const { body } = await http("GET", `/api/v1/nodes/${pod.spec.nodeName}/proxy/stats/summary`);
  expect(body.pods[0].containers[0].memory.workingSetBytes).toBeGreaterThan(10e6);
  expect(body.pods[0].containers[0].logs.usedBytes).toBeGreaterThan(0);
});

test("logs are rotated, and old files are dropped", async () => {
  const { run, open, log, dataDir } = await startProcessCluster({ containerLogMaxSize: 1, housekeepingInterval: 20 });
  await run("app", "cat", { stdin: true, stdinOnce: true });
  const files = () =>
    readdirSync(dataDir, { recursive: true })
      .filter((name) => /0\.log\.\d+$/.test(name))
      .sort();
  const input = await open("app", "attach?stdin=1&stdout=1");
  for (let round = 1; round <= 6; round++) {
    const newest = files().at(-1);
    input.send(0, `${round}\n`);
    await eventually(() => expect(files().at(-1)).not.toBe(newest));
  }
  await eventually(() => expect(files()).toHaveLength(4));
  expect(await log("app")).toBe("");
});

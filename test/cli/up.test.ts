import { once } from "node:events";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { get } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Client } from "../../src/client/client.ts";
import { httpTransport } from "../../src/client/http-transport.ts";
import { loadKubeconfig } from "../../src/client/kubeconfig.ts";
import { systemClock } from "../../src/environment/clock.ts";
import { runCli, startCli } from "../support/cli.ts";
import { scratchDirectory } from "../support/cluster.ts";

const HELLO = fileURLToPath(new URL("../../examples/hello.yaml", import.meta.url));
const up = (dataDir, ...flags) => ["up", "--data-dir", dataDir, "--port", "0", ...flags];

async function fetchOnce(url) {
  const [response] = await once(get(url, { agent: false }), "response");
  return text(response);
}

async function startHello(dataDir) {
  const server = startCli(up(dataDir, "--runtime", "process", "--apply", HELLO));
  const [, kubeconfig] = await server.printed(/^export KUBECONFIG=(\S+)$/m);
  const [, url] = await server.printed(/^curl (http:\/\/127\.0\.0\.1:\d+)$/m);
  const { connection } = await loadKubeconfig({ kubeconfig });
  const lifetime = new AbortController();
  const client = new Client(httpTransport(connection, { name: "test", clock: systemClock, signal: lifetime.signal }));
  const deployment = await client.get(Deployments, { namespace: "default", name: "hello" });
  const pods = await client.getJson("/api/v1/namespaces/default/pods");
  lifetime.abort();
  const answers = new Set();
  for (let count = 0; count < 6; count++) answers.add(await fetchOnce(url));
  expect([...answers].sort()).toEqual(pods.items.map(({ metadata }) => `Hello from ${metadata.name}\n`));
  expect(answers.size).toBe(3);
  return {
    server,
    url,
    uid: deployment.metadata.uid,
    podUrls: pods.items.map(({ status }) => `http://${status.podIP}:8080`),
  };
}

test("the example answers from three replicas, leaves nothing running, and is still there after a restart", async () => {
  const dataDir = await scratchDirectory();
  const isGone = (url) => expect(fetchOnce(url)).rejects.toMatchObject({ code: "ECONNREFUSED" });
  const first = await startHello(dataDir);
  expect(await first.server.stop("SIGINT")).toMatchObject({ code: 0, stderr: "" });
  await Promise.all([first.url, ...first.podUrls].map(isGone));

  const second = await startHello(dataDir);
  expect([second.uid, second.url]).toEqual([first.uid, first.url]);
  await second.server.stop("SIGKILL");
  await vi.waitFor(() => Promise.all(second.podUrls.map(isGone)), { timeout: 20_000 });
});

async function contentsOf(directory) {
  const names = (await readdir(directory)).filter((name) => name === "format" || name === "store.mdb");
  return Promise.all(names.map((name) => readFile(join(directory, name), "latin1")));
}

test("a start that cannot go on says why in one line, and changes nothing", async () => {
  const scratch = await scratchDirectory();
  const dataDir = join(scratch, "data");
  const owner = startCli(up(dataDir, "--nodes", "0"));
  await owner.printed(/export KUBECONFIG/);
  const refused = async (flags, why, options = {}) => {
    const { code, stderr } = await runCli(up(dataDir, ...flags), options);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^flotilla: [^\n]*\n$/)]);
    expect(stderr).toMatch(why);
  };
  await refused(["--nodes", "0"], new RegExp(`process ${owner.child.pid} holds its lock. Stop that server`));
  await owner.stop();
  const before = await contentsOf(dataDir);

  const squatter = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  await once(squatter, "listening");
  await refused(["--nodes", "0", "--port", String(squatter.address().port)], /already in use.*pass another --port/);
  const lacking = process.geteuid() === 0 ? /containerd.*--runtime process/ : /need root.*--runtime process/;
  await refused(["--runtime", "containerd"], lacking, { env: { PATH: scratch } });

  const manifest = join(scratch, "bad.yaml");
  const fine = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: fine}\n---\n";
  const manifests = [
    [`${fine}kind: Pod\nspec:\n\tcontainers: []\n`, /bad\.yaml.*line 7.*tab/],
    [`${fine}kind: Pod\nmetadata: {name: a}\n`, /bad\.yaml, document 2: it has no apiVersion/],
    [
      `${fine}apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {}\n`,
      /Service "a" in .*bad\.yaml.*spec\.ports: Required/,
    ],
  ];
  for (const [content, why] of manifests) {
    await writeFile(manifest, content);
    await refused(["--nodes", "0", "--apply", manifest], why);
  }
  expect((await contentsOf(dataDir)).every((content, index) => content === before[index])).toBe(true);

  await writeFile(join(dataDir, "format"), "flotilla data format 2\n");
  await refused(["--nodes", "0"], /has format 2.*Upgrade Flotilla/);
});

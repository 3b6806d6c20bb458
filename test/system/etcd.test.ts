import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { Deployments } from "../../src/api/types/apps-v1.ts";
import { Leases } from "../../src/api/types/coordination-v1.ts";
import { ConfigMaps, Endpoints, Nodes, Pods, Secrets, Services } from "../../src/api/types/core-v1.ts";
import { restoreSnapshot, saveSnapshot } from "../../src/cluster/snapshots.ts";
import { systemClock } from "../../src/environment/clock.ts";
import { createLogger } from "../../src/environment/log.ts";
import { VirtualClock } from "../../src/environment/virtual-clock.ts";
import { createCredentials, issueCertificate } from "../../src/pki/credentials.ts";
import { parseStoreChoice } from "../../src/store/choice.ts";
import { HISTORY_MS } from "../../src/store/collection.ts";
import { EtcdMembers } from "../../src/store/etcd/members.ts";
import { Txn } from "../../src/store/etcd/protocol.ts";
import { openStore } from "../../src/store/open.ts";
import { Records } from "../../src/store/records.ts";
import { expectOpens, RECORDED_FORMATS, recorded } from "../formats/recordings.ts";
import { scratchDirectory, startTestCluster } from "../support/cluster.ts";
import { change, testStoreContract } from "../support/store-contract.ts";
import { freePorts, startEtcd } from "./support/etcd.ts";
import { eventually } from "./support/host.ts";
import { startServer as startCommandLineServer } from "./support/server.ts";

let etcd = null;
beforeAll(async () => {
  etcd = await startEtcd();
});
afterAll(() => etcd.stop());

const newPrefix = () => `etcd://${etcd.endpoint}/${randomUUID()}`;
const ref = (name) => ({ namespace: "default", name });

async function open(store = newPrefix(), { clock = systemClock, ...tls } = {}) {
  const environment = { clock, log: createLogger(() => {}, "error") };
  const opened = await openStore(parseStoreChoice({ store, ...tls }), undefined, new Records(), environment);
  onTestFinished(() => opened.close());
  return opened;
}

const startServer = async (store, options = {}) =>
  startTestCluster({ store, clock: systemClock, dataDir: await scratchDirectory(), ...options });

describe("the etcd store", () => testStoreContract(open));

test("servers on one etcd share keys, read each other's writes at once, and resume each other's watches", async () => {
  const store = newPrefix();
  const [a, b] = await Promise.all([startServer(store), startServer(store)]);
  const aThroughB = b.remoteClient({ ...a.connection, server: b.connection.server });
  const versions = [];
  for (let n = 0; n < 20; n++) {
    const written = await a.client.create(ConfigMaps, { metadata: ref(`n${n}`) });
    expect(await aThroughB.get(ConfigMaps, written.metadata)).toEqual(written);
    versions.push(written.metadata.resourceVersion);
  }
  const seen = [];
  const done = new AbortController();
  const note = ({ object }) => seen.push(object.metadata.resourceVersion) === 10 && done.abort();
  await aThroughB.watch(ConfigMaps, { namespace: "default", resourceVersion: versions[9] }, note, done.signal);
  expect(seen).toEqual(versions.slice(10));

  const service = (n) => ({
    metadata: ref(`s${n}`),
    spec: { type: "NodePort", ports: [{ port: 80, nodePort: 30_080 }] },
  });
  const rivals = await Promise.allSettled([a, b, a, b].map(({ client }, n) => client.create(Services, service(n))));
  expect(rivals.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
});

test("one server runs the controllers, and another takes over when it stops", async () => {
  const store = newPrefix();
  const [a, b] = [await startServer(store), await startServer(store)];
  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "web", image: "127.0.0.1:5000/web:1" }] } };
  const scaleTo = async (replicas) => {
    const spec = { replicas, selector: { matchLabels: labels }, template };
    await b.client.apply(Deployments, { metadata: ref("web"), spec }, { fieldManager: "test" });
    await eventually(async () => expect((await b.client.get(Deployments, ref("web"))).status.replicas).toBe(replicas));
    expect((await b.client.list(Pods)).items).toHaveLength(replicas);
    return (await b.client.get(Leases, { namespace: "kube-system", name: "kube-controller-manager" })).spec;
  };
  const before = await scaleTo(20);
  await a.stop();
  expect((await scaleTo(30)).leaseTransitions).toBe(before.leaseTransitions + 1);
});

test("servers that start together get nodes of their own, and keep them", async () => {
  const store = newPrefix();
  const dataDirs = await Promise.all([scratchDirectory(), scratchDirectory()]);
  const [a, b] = await Promise.all(dataDirs.map((dataDir) => startServer(store, { dataDir, nodes: 2 })));
  await a.stop();
  const again = await startServer(store, { dataDir: dataDirs[0], nodes: 2 });
  const { items } = await again.client.list(Nodes);
  expect(items.map(({ metadata }) => metadata.name)).toEqual(["node-1", "node-2", "node-3", "node-4"]);
  expect(new Set(items.map(({ spec }) => spec.podCIDR)).size).toBe(4);
  const answers = await Promise.all([again, b].map(({ http }) => http("GET", "/api/v1/nodes/node-1/proxy/healthz")));
  expect(answers.map(({ text }) => text).sort()).toEqual(["ok", expect.stringContaining("inside another server")]);
});

test("the kubernetes Service leads to the servers that are running", async () => {
  const [store, [port]] = [newPrefix(), await freePorts(1)];
  const flags = (bind) => ["--store", store, "--nodes", "0", "--port", String(port), "--bind", bind];
  const start = async (bind) => startCommandLineServer(await scratchDirectory(), flags(bind));
  const [{ client }, stopped, killed] = await Promise.all(["127.0.0.1", "127.0.0.2", "127.0.0.3"].map(start));
  const untilLeadsTo = (...ips) =>
    eventually(async () => {
      const { subsets } = await client.get(Endpoints, ref("kubernetes"));
      expect(subsets).toMatchObject([{ addresses: ips.map((ip) => ({ ip })), ports: [{ port }] }]);
    });
  await untilLeadsTo("127.0.0.1", "127.0.0.2", "127.0.0.3");
  await killed.kill();
  await stopped.kill("SIGTERM");
  await untilLeadsTo("127.0.0.1", "127.0.0.3");
  await untilLeadsTo("127.0.0.1");
});

test("a server whose etcd has lost its data serves nothing stale, and is not ready", async () => {
  const prefix = randomUUID();
  const { http } = await startServer(`etcd://${etcd.endpoint}/${prefix}`, { components: [] });
  expect((await http("GET", "/readyz")).status).toBe(200);
  await etcd.etcdctl("del", "--prefix", `/${prefix}/`);
  expect((await http("GET", "/api/v1/namespaces")).body.message).toMatch(/etcd has been emptied/);
  expect([(await http("GET", "/readyz")).status, (await http("GET", "/livez")).status]).toEqual([500, 200]);
});

test("a server that has missed compacted changes reads everything again and ends its watches", async () => {
  let isCut = false;
  const sockets = [];
  const relay = createServer((socket) => {
    const upstream = connect(etcd.port, "127.0.0.1");
    for (const end of [socket, upstream]) sockets.push(end.on("error", () => end.destroy()));
    if (isCut) socket.destroy();
    else socket.pipe(upstream).pipe(socket);
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  onTestFinished(() => void relay.close());

  const prefix = randomUUID();
  const clock = new VirtualClock();
  const writer = await open(`etcd://${etcd.endpoint}/${prefix}`, { clock });
  const [doomed] = await writer.commit([change("doomed", 1)]);
  const lagging = await open(`etcd://127.0.0.1:${relay.address().port}/${prefix}`);
  const heard = [];
  lagging.cache.collection("things").listen(
    ({ type, entry }) => heard.push(`${type} ${entry.key}`),
    () => heard.push("gap"),
  );
  isCut = true;
  for (const socket of sockets) socket.destroy();
  await writer.commit([change("doomed", undefined, doomed)]);
  await writer.commit([change("new", 1)]);
  await clock.advance(2 * HISTORY_MS);
  isCut = false;
  await lagging.refresh();
  expect(heard).toEqual(["gap", "DELETED a/doomed", "ADDED a/new"]);
});

test("the store passes over a dead endpoint, and speaks TLS", async () => {
  const directory = await scratchDirectory();
  const file = async (name, content) => writeFile(join(directory, name), content).then(() => join(directory, name));
  const { ca } = await createCredentials();
  const server = await issueCertificate(ca, { commonName: "etcd", usage: "server", hosts: ["127.0.0.1", "localhost"] });
  const client = await issueCertificate(ca, { commonName: "flotilla", usage: "client" });
  const etcdCaFile = await file("ca", ca.certificate);
  const secure = await startEtcd({
    tls: { ca: etcdCaFile, cert: await file("cert", server.certificate), key: await file("key", server.key) },
  });
  onTestFinished(secure.stop);
  const [deadPort] = await freePorts(1);
  const identity = {
    etcdCertFile: await file("client", client.certificate),
    etcdKeyFile: await file("client-key", client.key),
  };
  const store = await open(`etcd://127.0.0.1:${deadPort},${secure.endpoint}`, { etcdCaFile, ...identity });
  expect((await store.commit([change("x", 1)]))[0].object.data).toBe(1);
  // The certificate is for 127.0.0.1, and the mapped form of that address is not named in it.
  const misnamed = open(`etcd://[::ffff:7f00:1]:${secure.port}`, { etcdCaFile, ...identity });
  const [nameless, wrongName] = await Promise.allSettled([open(`etcd://${secure.endpoint}`, { etcdCaFile }), misnamed]);
  expect(nameless.reason.message).toMatch(/Cannot open \/flotilla in the etcd at/);
  expect(wrongName.reason.message).toMatch(/does not match certificate/);
});

test("a snapshot moves a cluster from the embedded store to etcd and back, with its Secrets encrypted", async () => {
  const directory = await scratchDirectory();
  const [file, encryptionKeyFile] = [join(directory, "snapshot"), join(directory, "key")];
  await writeFile(encryptionKeyFile, randomBytes(32).toString("base64"));
  const place = (store, name) => ({ store, encryptionKeyFile, dataDir: join(directory, name), components: [] });
  const places = [place("embedded", "first"), place(newPrefix(), "second"), place("embedded", "third")];
  const data = { value: randomBytes(24).toString("base64") };
  const first = await startServer("embedded", places[0]);
  const secret = await first.client.create(Secrets, { metadata: ref("s"), data });
  let lastVersion = Number(secret.metadata.resourceVersion);

  for (const [from, to] of [places.slice(0, 2), places.slice(1)]) {
    await saveSnapshot(file, from);
    await restoreSnapshot(file, to);
    await expect(restoreSnapshot(file, to)).rejects.toThrow(/already holds a cluster/);
    const { client } = await startServer(to.store, to);
    expect(await client.get(Secrets, ref("s"))).toMatchObject({ metadata: { uid: secret.metadata.uid }, data });
    const next = await client.create(ConfigMaps, { metadata: { namespace: "default", generateName: "c-" } });
    expect(Number(next.metadata.resourceVersion)).toBeGreaterThan(lastVersion);
    lastVersion = Number(next.metadata.resourceVersion);
  }
  const everything = await etcd.etcdctl("get", "--prefix", `/${places[1].store.split("/").at(-1)}/`);
  expect([everything.includes("secrets/default/s"), everything.includes(data.value)]).toEqual([true, false]);
});

test.each(RECORDED_FORMATS)("the keys of format %s open whole, as a working cluster", async (format) => {
  const [store, dataDir] = [newPrefix(), await scratchDirectory()];
  const choice = parseStoreChoice({ store });
  const members = await EtcdMembers.connect(choice);
  onTestFinished(() => members.close());
  const { kvs } = JSON.parse(recorded(format, "etcd.json.gz"));
  // Every commit ends by writing the head, so that comes last.
  const isHead = ({ key }) => Number(atob(key).endsWith("/data/head"));
  for (const { key, value = "" } of kvs.sort((a, b) => isHead(a) - isHead(b))) {
    const put = { key: atob(key).replace("/flotilla", choice.prefix), value: Buffer.from(value, "base64") };
    await members.write(Txn, { success: [{ put }] });
  }
  await writeFile(join(dataDir, "server-id"), recorded(format, "server-id"));
  await expectOpens(format, { store, dataDir });
});

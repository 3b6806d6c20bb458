import { once } from "node:events";
import http2 from "node:http2";
import { setImmediate as nextTurn } from "node:timers/promises";
import { getHeapCodeStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, onTestFinished, test } from "vitest";
import { Deployments } from "../../../src/api/types/apps-v1.ts";
import { Jobs } from "../../../src/api/types/batch-v1.ts";
import { ConfigMaps, Namespaces, Pods, Services } from "../../../src/api/types/core-v1.ts";
import { MAX_UNSENT_BYTES, MAX_UNSENT_EVENTS } from "../../../src/apiserver/http/watch-stream.ts";
import { HISTORY_MS } from "../../../src/store/collection.ts";
import { startTestCluster } from "../../support/cluster.ts";
import { openHttp } from "../../support/http.ts";
import { amount, report, SOAK_TIMEOUT_MS } from "../../support/soak.ts";
import { webDeployment } from "../support/server.ts";

const MIB = 1024 * 1024;
const MINUTE_MS = 60_000;
const options = { timeout: SOAK_TIMEOUT_MS };

// Otherwise the code that ran only at the start is dropped during the measurement, and hides a leak of its size.
setFlagsFromString("--no-flush-bytecode");
setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

/** The heap and the buffers after a collection, without the code that the compiler keeps adding. */
async function liveMib() {
  for (let pass = 0; pass < 3; pass++) await nextTurn(collectGarbage());
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  const compiled = getHeapCodeStatistics().code_and_metadata_size;
  return Number(((heapUsed + arrayBuffers - compiled) / MIB).toFixed(2));
}

/** Watches over HTTP/1.1 and HTTP/2, and reads from neither. */
async function openDeafWatches(connection) {
  const path = "/api/v1/namespaces/default/configmaps?watch=true";
  const { caCertificate: ca, clientCertificate: cert, clientKey: key } = connection;
  const session = http2.connect(connection.server, { ca, cert, key });
  const streams = [await openHttp(connection, { path }), session.request({ ":path": path })];
  await once(streams[1], "response");
  for (const stream of streams) stream.on("error", () => stream.destroy());
  onTestFinished(() => [...streams, session].forEach((each) => void each.destroy()));
}

test.each([
  { events: "small", bytes: 1000, count: 1.6 * MAX_UNSENT_EVENTS },
  { events: "large", bytes: MIB / 2, count: (3 * MAX_UNSENT_BYTES) / MIB },
])("watchers that never read their $events events leave memory flat", options, async ({ bytes, count }) => {
  const { client, clock, connection } = await startTestCluster({ components: [] });
  let serial = 0;
  const write = (name, size) => {
    const data = { text: String(serial++).padEnd(size, "x") };
    return client.update(ConfigMaps, { metadata: { namespace: "default", name }, data });
  };
  const names = Array.from({ length: 16 }, (_, index) => `c${index}`);
  for (const name of names) await client.create(ConfigMaps, { metadata: { namespace: "default", name } });

  async function memoryAfterWrites() {
    for (let done = 0; done < count; done += names.length) await Promise.all(names.map((name) => write(name, bytes)));
    // The history forgets them, so only a watcher can still be holding them.
    await clock.advance(HISTORY_MS + 1);
    await write(names[0], 1);
    return liveMib();
  }

  const unwatchedMib = await memoryAfterWrites();
  const watchedMib = [];
  for (let round = 0; round < amount({ sample: 1, full: 8 }); round++) {
    await openDeafWatches(connection);
    watchedMib.push(await memoryAfterWrites());
  }
  report("deaf watchers", { bytes, writes: serial, unwatchedMib, watchedMib });
  // This process is the client too, and each of its own connections holds on to a last piece.
  expect(watchedMib.at(-1) - unwatchedMib).toBeLessThan(3 + watchedMib.length / 4);
});

/** A tenant's whole life under names that never return, so that anything kept by name, uid or namespace piles up. */
async function comeAndGo({ client, clock }, serial, stepMs) {
  const namespace = `tenant-${serial}`;
  const metadata = { namespace, name: `app-${serial}` };
  const deploy = (version) =>
    client.apply(Deployments, { ...webDeployment({ version, replicas: 2 }), metadata }, { fieldManager: "test" });
  const annotations = { "flotilla.dev/simulate-run-time": "1s" };
  const once = { restartPolicy: "Never", containers: [{ name: "main", image: "127.0.0.1:5000/job:1" }] };
  await client.create(Namespaces, { metadata: { name: namespace } });
  await client.create(Services, { metadata, spec: { selector: { app: "web" }, ports: [{ port: 80 }] } });
  await client.create(Jobs, { metadata, spec: { template: { metadata: { annotations }, spec: once } } });
  await deploy(1);
  await clock.advance(stepMs / 3);
  await deploy(2);
  await clock.advance(stepMs / 3);
  expect((await client.get(Deployments, metadata)).status).toMatchObject({ updatedReplicas: 2, availableReplicas: 2 });
  expect((await client.get(Jobs, metadata)).status.succeeded).toBe(1);
  await client.delete(Namespaces, { name: namespace });
  await clock.advance(stepMs / 3);
}

test("an hour of churn leaves memory flat", options, async () => {
  const { stepMs, warmUpHours } = amount({
    sample: { stepMs: MINUTE_MS, warmUpHours: 1 },
    full: { stepMs: 6000, warmUpHours: 2 },
  });
  const cluster = await startTestCluster({ nodes: 3 });
  const tenantsPerHour = (60 * MINUTE_MS) / stepMs;
  const hourlyMib = [];
  // Before the hour that counts, the compiler does its work and the bounded caches and histories fill.
  for (let serial = 1; serial <= (warmUpHours + 1) * tenantsPerHour; serial++) {
    await comeAndGo(cluster, serial, stepMs);
    if (serial % tenantsPerHour === 0) hourlyMib.push(await liveMib());
  }
  await cluster.clock.advance(MINUTE_MS);
  expect((await cluster.client.list(Pods)).items).toEqual([]);
  report("churn", { tenantsPerHour, revisions: cluster.store.cache.revision, hourlyMib });
  // The bounded tables of shared field sets and of deleted owners fill and empty over many hours, by about this much.
  expect(hourlyMib.at(-1) - hourlyMib.at(-2)).toBeLessThan(3);
});

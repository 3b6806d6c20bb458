import { expect, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../test/support/cluster.ts";
import { controllerReference } from "../api/object.ts";
import { ConfigMaps, Events, Secrets } from "../api/types/core-v1.ts";
import { administrator } from "../apiserver/identity.ts";
import { Client } from "../client/client.ts";
import { create, recheck, together, warning } from "./actions.ts";
import { defineController } from "./controller.ts";
import { EventRecorder } from "./events.ts";
import { byController } from "./indexes.ts";
import { Informer } from "./informer.ts";
import { Informers } from "./informers.ts";

const rules = [{ apiGroups: [""], resources: ["secrets", "events"], verbs: ["*"] }];
const configMap = (name, data = {}) => ({ metadata: { namespace: "default", name }, data });

/** Keeps `data.wanted` Secrets for each ConfigMap. */
const counter = defineController({
  name: "counter",
  rules,
  setUp(on) {
    const owners = on.primary(ConfigMaps);
    const owned = on.owned(Secrets, ConfigMaps).index(byController);
    return {
      observe: (key) => owners.get(key),
      plan(owner) {
        const length = Number(owner.data?.wanted ?? 0) - owned.get(owner.metadata.uid).length;
        const metadata = { namespace: "default", generateName: "s-", ownerReferences: [controllerReference(owner)] };
        return [together(Array.from({ length }, () => create(Secrets, { metadata })))];
      },
    };
  },
});

function planning(plan) {
  const setUp = (on) => {
    const configMaps = on.primary(ConfigMaps);
    return { observe: (key) => (key === "default/a" ? configMaps.get(key) : undefined), plan };
  };
  return defineController({ name: "planner", rules, setUp });
}

test("a controller whose cache lags does not create twice", async () => {
  const cluster = await startTestCluster({ components: [] });
  const { client, clock, server } = cluster;
  const direct = server.transportFor(administrator("test"), "test");
  const watchLate = (request, onEvent, signal) =>
    direct.watch(
      request,
      (event) => clock.after(request.resource.plural === "secrets" ? 5000 : 0, () => onEvent(event)),
      signal,
    );
  const informers = new Informers({ ...cluster, client: new Client({ ...direct, watch: watchLate }) });
  void counter.run({ ...cluster, informers, events: new EventRecorder(client, { component: "test" }, cluster) });

  await client.create(ConfigMaps, configMap("a", { wanted: "10" }));
  await clock.advance(1000);
  await client.patch(ConfigMaps, configMap("a").metadata, { type: "merge", body: { data: { wanted: "12" } } });
  await clock.advance(20_000);
  expect((await client.list(Secrets)).items).toHaveLength(12);
});

test("a controller may do only what its role allows, and retries ever more slowly", async () => {
  const attemptsMs = [];
  const forbidden = planning((_, nowMs) => attemptsMs.push(nowMs) && [create(ConfigMaps, configMap("b"))]);
  const { client, clock, logs } = await startTestCluster({ components: [forbidden] });
  await client.create(ConfigMaps, configMap("a"));
  await clock.advance(100);
  expect(attemptsMs.map((atMs) => atMs - attemptsMs[0])).toEqual([0, 5, 15, 35, 75]);
  expect(logs.map(({ fields }) => fields.error)).toEqual([expect.stringContaining("cannot create resource")]);
});

test("a recheck wakes the key, and a repeated Event is counted, up to its allowance", async () => {
  const nagging = planning((object, nowMs) => [warning(object, "Nag", "again"), recheck(nowMs + 1000)]);
  const { client, clock } = await startTestCluster({ components: [nagging] });
  await client.create(ConfigMaps, configMap("a"));
  await clock.advance(60_000);
  expect((await client.list(Events)).items).toMatchObject([
    { reason: "Nag", count: 25, involvedObject: { name: "a" } },
  ]);
});

test("an informer lists again when it has missed changes, and reports the difference", async () => {
  const options = { components: [], store: "embedded", dataDir: await scratchDirectory() };
  const first = await startTestCluster(options);
  for (const name of ["kept", "changed", "deleted"]) await first.client.create(ConfigMaps, configMap(name));
  let transport = first.server.transportFor(administrator("test"), "test");
  const client = new Client({
    call: (request) => transport.call(request),
    watch: (...args) => transport.watch(...args),
  });
  const lifetime = new AbortController();
  const informer = new Informer(ConfigMaps, {
    ...first,
    client,
    signal: lifetime.signal,
    query: { namespace: "default" },
  });
  await informer.synced;
  const changes = [];
  informer.onChange((current, previous) => changes.push([current?.metadata.name, previous?.metadata.name]));
  changes.length = 0;
  await first.stop();

  const second = await startTestCluster(options);
  await second.client.delete(ConfigMaps, configMap("deleted").metadata);
  await second.client.patch(ConfigMaps, configMap("changed").metadata, { type: "merge", body: { data: { a: "b" } } });
  await second.stop();
  transport = (await startTestCluster(options)).server.transportFor(administrator("test"), "test");
  await first.clock.advance(30_000);
  lifetime.abort();
  expect(changes).toEqual([
    [undefined, "deleted"],
    ["changed", "changed"],
  ]);
});

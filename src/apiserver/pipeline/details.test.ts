import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { podOf, startPodApi } from "../../../test/support/pod-api.ts";
import { ConfigMaps, Pods } from "../../api/types/core-v1.ts";
import { FlowSchemas, PriorityLevelConfigurations } from "../../api/types/flowcontrol-v1.ts";

const namespace = "default";
const start = (parts) => startTestCluster({ components: [], parts });

test("an empty list of managedFields clears the entries", async () => {
  const { client } = await start();
  const { metadata } = await client.create(ConfigMaps, { metadata: { namespace, name: "a" }, data: { a: "1" } });
  expect(metadata.managedFields).toHaveLength(1);
  const patched = await client.patch(ConfigMaps, metadata, {
    type: "merge",
    body: { metadata: { managedFields: [] } },
  });
  expect(patched.metadata.managedFields).toBeUndefined();
});

test("in a deletecollection, admission gets each object but no name", async () => {
  const seen = [];
  const validate = ({ operation, name, previous }) => {
    if (operation === "DELETE") seen.push([name, previous.metadata.name]);
  };
  const { client } = await start([() => ({ admission: [{ name: "Witness", validate }] })]);
  await client.create(ConfigMaps, { metadata: { namespace, name: "a" } });
  await client.deleteAll(ConfigMaps, { namespace });
  expect(seen).toEqual([["", "a"]]);
});

test("pages of any size hold each match once", async () => {
  const { client } = await start();
  const names = Array.from({ length: 30 }, (_, index) => `m${index + 10}`);
  for (const name of names)
    await client.create(ConfigMaps, { metadata: { namespace, name, labels: { digit: name[2] } } });
  for (const limit of [1, 2, 3, 4]) {
    const pages = [];
    do {
      const query = { namespace, labelSelector: "digit=7", limit, continue: pages.at(-1)?.continue };
      pages.push(await client.list(ConfigMaps, query));
    } while (pages.at(-1).continue);
    expect(pages.flatMap(({ items }) => items.map(({ metadata }) => metadata.name))).toEqual(["m17", "m27", "m37"]);
    expect(pages).toHaveLength(Math.ceil(3 / limit));
  }
});

test("a Binding and an Eviction must name their pod", async () => {
  const { client, http } = await startPodApi();
  await client.create(Pods, podOf());
  for (const path of ["bindings", "pods/web/binding", "pods/web/eviction"]) {
    const { status } = await http("POST", `/api/v1/namespaces/default/${path}`, { body: { target: { name: "node" } } });
    expect(status, path).toBe(400);
  }
});

test("a FlowSchema says whether its priority level exists", async () => {
  const { client, clock } = await start();
  const ref = { name: "mine" };
  const conditions = async () => {
    await clock.settle();
    return (await client.get(FlowSchemas, ref)).status.conditions;
  };
  await client.create(FlowSchemas, { metadata: ref, spec: { priorityLevelConfiguration: ref } });
  expect(await conditions()).toMatchObject([{ type: "Dangling", status: "True", reason: "NotFound" }]);
  const spec = { type: "Limited", limited: { limitResponse: { type: "Reject" } } };
  await client.create(PriorityLevelConfigurations, { metadata: ref, spec });
  expect(await conditions()).toMatchObject([{ type: "Dangling", status: "False", reason: "Found" }]);
});

test("later pages show the collection as the first saw it, and count what remains of that", async () => {
  const { client, http } = await startPodApi();
  const create = (name) => client.create(ConfigMaps, { metadata: { namespace, name } });
  for (const name of ["a", "c", "e", "g"]) await create(name);
  const first = await client.list(ConfigMaps, { namespace, limit: 1 });
  await Promise.all([create("b"), create("f"), client.delete(ConfigMaps, { namespace, name: "e" })]);
  const { body } = await http("GET", `/api/v1/namespaces/default/configmaps?limit=2&continue=${first.continue}`);
  expect(body.items.map(({ metadata }) => metadata.name)).toEqual(["c", "e"]);
  expect(body.metadata.remainingItemCount).toBe(1);
});

test("watches by one field each hear of their own objects, as those come and go", async () => {
  const { client, http } = await startPodApi();
  const { resourceVersion } = await client.list(Pods);
  const heard = [];
  const stop = new AbortController();
  const watches = ["", "a", "b"].map((node) => {
    const query = { resourceVersion, fieldSelector: `spec.nodeName=${node}` };
    return client.watch(Pods, query, ({ type }) => heard.push(`${type} on "${node}"`), stop.signal);
  });
  const { metadata } = await client.create(Pods, podOf());
  await http("POST", "/api/v1/namespaces/default/bindings", {
    body: { metadata: { name: "web" }, target: { name: "a" } },
  });
  await client.delete(Pods, metadata, { gracePeriodSeconds: 0 });
  stop.abort();
  await Promise.all(watches);
  expect(heard.filter((line) => !line.startsWith("MODIFIED")).sort()).toEqual([
    'ADDED on ""',
    'ADDED on "a"',
    'DELETED on ""',
    'DELETED on "a"',
  ]);
});

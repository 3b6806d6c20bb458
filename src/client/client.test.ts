import { describe, expect, test } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
import { Deployments } from "../api/types/apps-v1.ts";
import { Scales } from "../api/types/autoscaling-v1.ts";
import { ConfigMaps, Namespaces } from "../api/types/core-v1.ts";
import { discover, resourceNamed } from "./discovery.ts";

const ref = (name) => ({ namespace: "default", name });
const configMap = (name, data = {}, labels = undefined) => ({ metadata: { ...ref(name), labels }, data });
const names = ({ items }) => items.map(({ metadata }) => metadata.name);

describe.each(["in process", "over HTTPS"])("a client %s", (route) => {
  async function connect() {
    const cluster = await startTestCluster({ components: [] });
    return route === "in process" ? cluster.client : cluster.remoteClient();
  }

  test("creates, reads, updates and deletes, with optimistic concurrency", async () => {
    const client = await connect();
    const created = await client.create(ConfigMaps, configMap("a", { k: "1" }));
    expect(await client.get(ConfigMaps, ref("a"))).toEqual(created);
    await expect(client.create(ConfigMaps, configMap("a"))).rejects.toMatchObject({
      code: 409,
      reason: "AlreadyExists",
    });

    const updated = await client.update(ConfigMaps, { ...created, data: { k: "2" } });
    await expect(client.update(ConfigMaps, { ...created, data: { k: "3" } })).rejects.toMatchObject({
      reason: "Conflict",
    });
    expect((await client.update(ConfigMaps, updated)).metadata.resourceVersion).toBe(updated.metadata.resourceVersion);

    const preconditions = { uid: "another" };
    await expect(client.delete(ConfigMaps, ref("a"), { preconditions })).rejects.toMatchObject({ code: 409 });
    await client.delete(ConfigMaps, ref("a"));
    expect(await client.find(ConfigMaps, ref("a"))).toBeUndefined();
  });

  test("loses no update when writers race", async () => {
    const client = await connect();
    await client.create(ConfigMaps, configMap("a", { count: "0" }));
    const increment = (current) => ({ ...current, data: { ...current.data, count: String(+current.data.count + 1) } });
    const patch = (index) => ({ type: "merge", body: { data: { [`k${index}`]: "x" } } });
    await Promise.all(Array.from({ length: 5 }, () => client.modify(ConfigMaps, ref("a"), increment)));
    await Promise.all(Array.from({ length: 30 }, (_, index) => client.patch(ConfigMaps, ref("a"), patch(index))));
    const { data } = await client.get(ConfigMaps, ref("a"));
    expect([data.count, Object.keys(data).length]).toEqual(["5", 31]);
  });

  test("pages through one snapshot", async () => {
    const client = await connect();
    for (const name of ["c", "a", "b"]) await client.create(ConfigMaps, configMap(name, {}, { app: "x" }));
    const query = { namespace: "default", labelSelector: "app=x", limit: 2 };
    const first = await client.list(ConfigMaps, query);
    await client.delete(ConfigMaps, ref("c"));
    await client.create(ConfigMaps, configMap("d", {}, { app: "x" }));
    const second = await client.list(ConfigMaps, { ...query, continue: first.continue });
    expect([names(first), names(second), second.continue]).toEqual([["a", "b"], ["c"], undefined]);
  });

  test("watches objects enter and leave a selector", async () => {
    const client = await connect();
    const { resourceVersion } = await client.list(ConfigMaps);
    const label = (app) =>
      client.patch(ConfigMaps, ref("a"), { type: "merge", body: { metadata: { labels: { app } } } });
    await client.create(ConfigMaps, configMap("a"));
    await label("x");
    const seen = [];
    const done = new AbortController();
    const onEvent = ({ type }) => seen.push(type) === 4 && done.abort();
    const watching = client.watch(ConfigMaps, { labelSelector: "app=x", resourceVersion }, onEvent, done.signal);
    await label("y");
    await label("x");
    await client.delete(ConfigMaps, ref("a"));
    await watching;
    expect(seen).toEqual(["ADDED", "DELETED", "ADDED", "DELETED"]);
  });

  test("applies, and is told of another manager's fields", async () => {
    const client = await connect();
    await client.apply(ConfigMaps, configMap("a", { k: "1" }), { fieldManager: "one" });
    const rival = (force) => client.apply(ConfigMaps, configMap("a", { k: "2" }), { fieldManager: "two", force });
    await expect(rival(false)).rejects.toMatchObject({ code: 409, details: { causes: [{ field: ".data.k" }] } });
    expect((await rival(true)).data).toEqual({ k: "2" });
  });

  test("keeps status and spec apart, and scales", async () => {
    const client = await connect();
    const labels = { app: "web" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "web", image: "127.0.0.1:5000/web:1" }] } };
    const created = await client.create(Deployments, {
      metadata: ref("web"),
      spec: { selector: { matchLabels: labels }, template },
    });
    const both = { ...created, spec: { ...created.spec, replicas: 9 }, status: { replicas: 1 } };
    expect(await client.update(Deployments, both, { subresource: "status" })).toMatchObject({
      metadata: { generation: 1 },
      spec: { replicas: 1 },
      status: { replicas: 1 },
    });
    const patch = { type: "merge", body: { spec: { replicas: 3 } } };
    const scale = await client.subresource(Deployments, ref("web"), Scales, {
      verb: "patch",
      subresource: "scale",
      patch,
    });
    expect(scale).toMatchObject({ spec: { replicas: 3 }, status: { replicas: 1, selector: "app=web" } });
    expect((await client.get(Deployments, ref("web"))).metadata.generation).toBe(2);
  });

  test("discovers resources by the names that people type", async () => {
    const { resources, failures } = await discover(await connect());
    expect([...failures]).toEqual([]);
    for (const typed of ["deploy", "Deployment", "deployments.apps", "deployments.v1.apps"]) {
      expect(resourceNamed(resources, typed)).toMatchObject({
        type: { kind: "Deployment" },
        subresources: ["scale", "status"],
      });
    }
  });

  test("never lets a name reach another path", async () => {
    const client = await connect();
    for (const name of ["", "..", "../../default", "x?dryRun=All"]) {
      await expect(client.delete(ConfigMaps, ref(name))).rejects.toMatchObject({ name: "ApiError" });
    }
    expect((await client.get(Namespaces, { name: "default" })).status.phase).toBe("Active");
  });
});

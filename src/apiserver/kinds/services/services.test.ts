import { expect, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../../../test/support/cluster.ts";
import { Endpoints, Services } from "../../../api/types/core-v1.ts";
import { EndpointSlices } from "../../../api/types/discovery-v1.ts";
import { IPAddresses } from "../../../api/types/networking-v1.ts";
import { seededRandom } from "../../../environment/random.ts";
import { findFreeSlot } from "./free-slot.ts";

const service = (name, spec = {}) => ({
  metadata: { namespace: "default", name },
  spec: { ports: [{ port: 80 }], ...spec },
});
const nodePort = (port) => ({ type: "NodePort", ports: [{ port: 80, nodePort: port }] });
const merge = (client, { metadata }, spec) => client.patch(Services, metadata, { type: "merge", body: { spec } });
const start = (options) => startTestCluster({ components: [], ...options });

test("concurrent creates get addresses and ports of their own, and one wins a contested port", async () => {
  const { client } = await start();
  const names = Array.from({ length: 20 }, (_, index) => `s${index}`);
  const created = await Promise.all(names.map((name) => client.create(Services, service(name, nodePort()))));
  expect(new Set(created.map(({ spec }) => spec.clusterIP)).size).toBe(20);
  expect(new Set(created.map(({ spec }) => spec.ports[0].nodePort)).size).toBe(20);

  const rivals = await Promise.allSettled(
    names.map((name) => client.create(Services, service(`${name}-b`, nodePort(30001)))),
  );
  expect(rivals.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  expect((await client.list(IPAddresses)).items).toHaveLength(22);
});

test("a dry run and a refused create take nothing, and a delete gives everything back", async () => {
  const { client } = await start();
  const { spec } = await client.create(Services, service("a", nodePort(30001)), { dryRun: true });
  const wanted = { ...nodePort(30001), clusterIP: spec.clusterIP };
  await expect(client.create(Services, service("a", { ...wanted, sessionAffinity: "x" }))).rejects.toThrow(
    "sessionAffinity",
  );

  const first = await client.create(Services, service("a", wanted));
  await expect(client.create(Services, service("b", { clusterIP: spec.clusterIP }))).rejects.toThrow(
    "already allocated",
  );
  await client.delete(Services, first.metadata);
  await client.create(Services, service("b", wanted));
  expect((await client.get(IPAddresses, { name: spec.clusterIP })).spec.parentRef.name).toBe("b");
});

test("allocations outlive a restart", async () => {
  const options = { dataDir: await scratchDirectory(), store: "embedded" };
  const before = await start(options);
  const { spec } = await before.client.create(Services, service("a", nodePort(30001)));
  await before.stop();

  const { client, connection } = await start(options);
  await expect(client.create(Services, service("b", nodePort(30001)))).rejects.toThrow("port is already allocated");
  await expect(client.create(Services, service("b", { clusterIP: spec.clusterIP }))).rejects.toThrow(
    "IP is already allocated",
  );
  const { subsets } = await client.get(Endpoints, { namespace: "default", name: "kubernetes" });
  expect(String(subsets[0].ports[0].port)).toBe(new URL(connection.server).port);
});

test("an update keeps what was allocated, and a change of type drops what no longer applies", async () => {
  const { client } = await start();
  const manifest = service("a", { type: "LoadBalancer", externalTrafficPolicy: "Local" });
  const balancer = await client.create(Services, manifest);
  const replaced = await client.update(Services, { ...balancer, spec: manifest.spec });
  expect(replaced.spec).toEqual(balancer.spec);

  const plain = await merge(client, balancer, { type: "ClusterIP" });
  expect(plain.spec.ports).toEqual([{ port: 80, protocol: "TCP", targetPort: 80 }]);
  expect(plain.spec.healthCheckNodePort).toBeUndefined();
  await client.create(Services, service("b", nodePort(balancer.spec.healthCheckNodePort)));
  await client.create(Services, service("c", nodePort(balancer.spec.ports[0].nodePort)));
  await expect(merge(client, plain, { clusterIP: "None" })).rejects.toThrow("may not change once set");

  const alias = await merge(client, plain, { type: "ExternalName", externalName: "example.com" });
  expect(alias.spec.clusterIP).toBeUndefined();
  expect(await client.find(IPAddresses, { name: plain.spec.clusterIP })).toBeUndefined();
});

test.each([
  ["a port out of range", nodePort(80), "not in the valid range"],
  ["an address out of range", { clusterIP: "192.0.2.1" }, "not in the valid range"],
  ["two stacks", { ipFamilyPolicy: "RequireDualStack" }, "not configured for dual-stack"],
  ["IPv6", { ipFamilies: ["IPv6"] }, "not configured on this cluster"],
])("refuses %s", async (_, spec, message) => {
  const { client } = await start();
  await expect(client.create(Services, service("a", spec))).rejects.toThrow(message);
});

test("the server's own Service comes back when it is deleted", async () => {
  const { client, clock } = await start();
  const ref = { namespace: "default", name: "kubernetes" };
  for (const type of [Services, Endpoints, EndpointSlices]) {
    const old = await client.get(type, ref);
    await client.delete(type, ref);
    await clock.settle();
    const restored = await client.get(type, ref);
    expect(restored.metadata.uid).not.toBe(old.metadata.uid);
    expect({ ...restored, metadata: {} }).toEqual({ ...old, metadata: {} });
  }
});

test("a full range is named in the error, and a loopback range allows loopback endpoints", async () => {
  const { client, server } = await start();
  Object.assign(server.context.settings, {
    serviceCidr: "127.96.0.0/30",
    nodePortRange: { first: 30000, last: 30000 },
  });
  const twoPorts = {
    type: "NodePort",
    ports: [
      { name: "a", port: 80 },
      { name: "b", port: 81 },
    ],
  };
  await expect(client.create(Services, service("a", twoPorts))).rejects.toThrow("range is full (30000-30000)");
  expect((await client.create(Services, service("a"))).spec.clusterIP).toBe("127.96.0.2");
  await expect(client.create(Services, service("b"))).rejects.toThrow("range is full (127.96.0.0/30)");
  await client.create(Endpoints, { metadata: service("a").metadata, subsets: [{ addresses: [{ ip: "127.0.0.2" }] }] });
});

test("the reserved slots go last, and then the range is full", () => {
  const taken = new Set();
  const slots = { count: 40, reserve: 1, isFree: (slot) => !taken.has(slot) };
  const random = seededRandom(1);
  while (taken.size < 40) taken.add(findFreeSlot(slots, random));
  expect(Math.min(...[...taken].slice(0, 24))).toBe(16);
  expect(Math.max(...[...taken].slice(24))).toBe(15);
  expect(findFreeSlot(slots, random)).toBeUndefined();
});

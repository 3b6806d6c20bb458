import { expect, test } from "vitest";
import { startHousekeeping } from "../../../test/support/housekeeping.ts";
import { Endpoints, Nodes, Pods, Services } from "../../api/types/core-v1.ts";
import { EndpointSlices } from "../../api/types/discovery-v1.ts";
import { plan } from "./endpoints.ts";

const selector = { app: "web" };
const metadata = { labels: selector };

async function start(spec) {
  const cluster = await startHousekeeping();
  await cluster.addNode("a", { labels: { "topology.kubernetes.io/zone": "east" } });
  await cluster.create(Services, "web", { spec });
  const query = { labelSelector: "kubernetes.io/service-name=web" };
  return { ...cluster, slices: async () => (await cluster.client.list(EndpointSlices, query)).items };
}

test("endpoints follow a pod from not ready to terminating", async () => {
  const { addPod, find, merge, remove, slices } = await start({ selector, ports: [{ port: 80 }] });
  expect(await slices()).toMatchObject([{ endpoints: null, ports: null }]);
  const conditions = async () => (await slices()).flatMap(({ endpoints }) => endpoints.map((each) => each.conditions));
  const subsets = async () => (await find(Endpoints, "web")).subsets;
  await addPod("other");
  await addPod("one", { metadata, ready: "False" });
  expect(await conditions()).toEqual([{ ready: false, serving: false, terminating: false }]);
  expect(await subsets()).toMatchObject([{ notReadyAddresses: [{ ip: "10.1.0.1" }], ports: [{ port: 80 }] }]);
  await merge(Pods, "one", { status: { conditions: [{ type: "Ready", status: "True" }] } }, "status");
  expect(await subsets()).toMatchObject([{ addresses: [{ ip: "10.1.0.1", nodeName: "a" }] }]);
  await remove(Pods, "one");
  expect(await conditions()).toEqual([{ ready: false, serving: true, terminating: true }]);
  expect(await subsets()).toBeUndefined();
  await remove(Services, "web");
  expect([await slices(), await find(Endpoints, "web")]).toEqual([[], undefined]);
});

test("a named port gives a slice for each number that it stands for", async () => {
  const { addPod, find, slices } = await start({ selector, ports: [{ port: 80, targetPort: "http" }] });
  for (const containerPort of [81, 82]) {
    const containers = [{ name: "main", image: "app", ports: [{ name: "http", containerPort }] }];
    await addPod(`p${containerPort}`, { metadata, containers, ip: `10.1.0.${containerPort}` });
  }
  const targets = (await slices()).map(({ endpoints, ports }) => `${endpoints[0].addresses}:${ports[0].port}`);
  expect(targets.sort()).toEqual(["10.1.0.81:81", "10.1.0.82:82"]);
  expect((await find(Endpoints, "web")).subsets).toHaveLength(2);
});

test("a headless Service publishes hostnames, and hints follow the node's zone", async () => {
  const spec = { selector, clusterIP: "None", publishNotReadyAddresses: true, trafficDistribution: "PreferSameNode" };
  const { addPod, merge, slices } = await start(spec);
  await addPod("db-0", { metadata, hostname: "db-0", subdomain: "web", ready: "False" });
  await merge(Nodes, "a", { metadata: { labels: { "topology.kubernetes.io/zone": "west" } } });
  const hints = { forZones: [{ name: "west" }], forNodes: [{ name: "a" }] };
  expect(await slices()).toMatchObject([
    {
      metadata: { labels: { "service.kubernetes.io/headless": "" } },
      endpoints: [{ hostname: "db-0", zone: "west", hints, conditions: { ready: true, serving: false } }],
    },
  ]);
});

test("a user's Endpoints are mirrored by family, and go with their Service but not before it", async () => {
  const { create, find, remove, slices } = await start({ ports: [{ port: 80 }] });
  const subsets = [
    { addresses: [{ ip: "192.0.2.1" }], notReadyAddresses: [{ ip: "2001:db8::1" }], ports: [{ port: 81 }] },
  ];
  await create(Endpoints, "early", { subsets });
  await create(Endpoints, "web", { subsets });
  const mirrored = (await slices()).map(
    ({ addressType, endpoints }) => `${addressType} ${endpoints[0].conditions.ready}`,
  );
  expect(mirrored.sort()).toEqual(["IPv4 true", "IPv6 false"]);
  await remove(Services, "web");
  expect([await slices(), await find(Endpoints, "web")]).toEqual([[], undefined]);
  expect(await find(Endpoints, "early")).toBeDefined();
});

test("Endpoints hold at most 1,000 addresses, ready ones first", () => {
  const pods = Array.from({ length: 1002 }, (_, index) => ({
    metadata: { name: `p${index}` },
    spec: {},
    status: {
      podIP: `10.1.${index >> 8}.${index & 255}`,
      conditions: [{ type: "Ready", status: index < 3 ? "False" : "True" }],
    },
  }));
  const [{ object }] = plan({ service: { metadata: { name: "web" }, spec: { selector } }, pods, endpoints: undefined });
  expect([object.subsets[0].addresses.length, object.subsets[0].notReadyAddresses.length]).toEqual([999, 1]);
  expect(object.metadata.annotations).toEqual({ "endpoints.kubernetes.io/over-capacity": "truncated" });
});

test("a large Service is split into slices of 100, and gathers its changes", async () => {
  const { client, clock, slices, remove } = await start({ selector, ports: [{ port: 80 }] });
  const spec = { nodeName: "a", containers: [{ name: "main", image: "app" }] };
  const add = async (_, index) => {
    const pod = await client.create(Pods, { metadata: { ...metadata, namespace: "default", name: `p${index}` }, spec });
    const status = { podIP: `10.1.${index >> 8}.${index & 255}` };
    await client.update(Pods, { ...pod, status }, { subresource: "status" });
  };
  const sizes = async () => (await slices()).map(({ endpoints }) => endpoints.length);
  const total = async () => (await sizes()).reduce((sum, size) => sum + size);
  await Promise.all(Array.from({ length: 260 }, add));
  await clock.advance(1000);
  expect([Math.max(...(await sizes())), await total()]).toEqual([100, 260]);
  for (const name of ["p0", "p1"]) await remove(Pods, name, { gracePeriodSeconds: 0 });
  expect(await total()).toBeGreaterThan(258);
  await clock.advance(100);
  expect(await total()).toBe(258);
});

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { startTestCluster } from "../../../../test/support/cluster.ts";
import { putServices, service, slice, TERMINATING } from "../../../../test/support/services.ts";
import { Events, Nodes, Services } from "../../../api/types/core-v1.ts";

const PORT = 8080;
const ports = [{ name: "http", port: PORT }];

/** A process node, and three addresses of its range. The first two greet with their name and echo the rest. */
async function startProxy() {
  const cluster = await startTestCluster({ nodes: 1, nodeOptions: { runtime: "process" } });
  const { spec } = await cluster.client.get(Nodes, { name: "node-1" });
  const [a, b, dead] = [11, 12, 13].map((last) => spec.podCIDR.replace("0/24", last));
  const servers = Object.entries({ a, b }).map(([name, host]) =>
    createServer({ allowHalfOpen: true }, (socket) => {
      socket.on("error", () => socket.destroy()).write(name);
      socket.pipe(socket);
    }).listen(PORT, host),
  );
  onTestFinished(() => servers.forEach((server) => void server.close()));
  await Promise.all(servers.map((server) => once(server, "listening")));
  return { ...cluster, a, b, dead, put: (...objects) => putServices(cluster, ...objects) };
}

async function answers(count, host, port = PORT, localAddress = "127.0.0.1") {
  let all = "";
  while (all.length < count) all += await text(connect({ host, port, localAddress }).end());
  return [...all].sort().join("");
}

test("connections go to each ready endpoint in turn, by the cluster address and the node port", async () => {
  const { a, b, dead, put } = await startProxy();
  const [{ spec }] = await put(service("web", { type: "NodePort", ports }), slice("web", [a, b]));
  expect(await answers(4, spec.clusterIP)).toBe("aabb");
  expect(await answers(4, "127.0.0.1", spec.ports[0].nodePort)).toBe("aabb");

  await put(slice("web", [{ address: a, conditions: TERMINATING }, b, dead]));
  expect(await answers(4, spec.clusterIP)).toBe("bbbb");
  await put(slice("web", [{ address: a, conditions: TERMINATING }]));
  expect(await answers(2, spec.clusterIP)).toBe("aa");
  await put(slice("web", []));
  await expect(answers(1, spec.clusterIP)).rejects.toThrow(/ECONNRESET|EPIPE|ENOTCONN/);
});

test("with affinity a client keeps its endpoint until the time is up", async () => {
  const { a, b, put, clock } = await startProxy();
  const affinity = { sessionAffinity: "ClientIP", sessionAffinityConfig: { clientIP: { timeoutSeconds: 5 } } };
  const [{ spec }] = await put(service("web", { ports, ...affinity }), slice("web", [a, b]));
  expect(await answers(3, spec.clusterIP)).toBe("aaa");
  await clock.advance(5000);
  expect(await answers(3, spec.clusterIP)).toBe("bbb");
  expect(await answers(3, spec.clusterIP, PORT, b)).toBe("aaa");
});

test("an open connection outlives its Service", async () => {
  const { a, put, client, clock } = await startProxy();
  const [web] = await put(service("web", { ports }), slice("web", [a]));
  const socket = connect(PORT, web.spec.clusterIP);
  await once(socket, "readable");
  await client.delete(Services, web.metadata);
  await clock.settle();
  await expect(answers(1, web.spec.clusterIP)).rejects.toThrow("ECONNREFUSED");
  const long = "x".repeat(1_000_000);
  expect((await text(socket.end(long))).length).toBe(long.length + 1);
});

test("a port that cannot be served gets an Event, and is taken once it is free", async () => {
  const { a, dead, put, client, clock } = await startProxy();
  const squatter = createServer().listen(PORT, dead);
  await once(squatter, "listening");
  const status = { loadBalancer: { ingress: [{ ip: dead }] } };
  const spec = { type: "LoadBalancer", loadBalancerClass: "example.com/other", internalTrafficPolicy: "Local" };
  const [web] = await put(
    service("web", { ...spec, ports: [...ports, { name: "dns", port: 53, protocol: "UDP" }] }),
    slice("web", [a]),
  );
  await client.update(Services, { ...web, status }, { subresource: "status" });

  await vi.waitFor(async () => {
    const { items } = await client.list(Events, { fieldSelector: "involvedObject.name=web,type=Warning" });
    expect(items.map(({ reason }) => reason).sort()).toEqual(["FailedToBind", "IgnoredField", "UnsupportedProtocol"]);
  }, 10_000);
  await once(squatter.close(), "close");
  await clock.advance(5000);
  expect(await answers(1, dead)).toBe("a");
});

test("a LoadBalancer answers on the node's address, which one Service at a time has for a port", async () => {
  const { a, b, put, client, clock } = await startProxy();
  const balancer = (name) => service(name, { type: "LoadBalancer", ports });
  const ingressOf = async (name) =>
    (await client.get(Services, { namespace: "default", name })).status.loadBalancer.ingress;
  const [{ address }] = (await client.get(Nodes, { name: "node-1" })).status.addresses;
  const [web] = await put(balancer("web"), slice("web", [a]));
  await put(balancer("api"), slice("api", [b]));
  expect([await ingressOf("web"), await ingressOf("api")]).toEqual([[{ ip: address, ipMode: "VIP" }], undefined]);
  expect(await answers(1, address)).toBe("a");

  await client.delete(Services, web.metadata);
  await clock.settle();
  expect(await answers(1, address)).toBe("b");
});

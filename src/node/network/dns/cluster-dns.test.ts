import { createSocket } from "node:dgram";
import { Resolver } from "node:dns/promises";
import { once } from "node:events";
import dns from "dns-packet";
import { expect, onTestFinished, test } from "vitest";
import { startTestCluster } from "../../../../test/support/cluster.ts";
import { putServices, service, slice } from "../../../../test/support/services.ts";
import { serveClusterDns } from "./cluster-dns.ts";
import { listenForDns } from "./server.ts";

const host = "127.0.0.1";
const inDefault = (name) => `${name}.default.svc.cluster.local`;

/** The cluster's name server, in front of a resolver that gives every name one address. */
async function startDns() {
  const cluster = await startTestCluster({ components: [] });
  const forwarded = [];
  async function respond(message, transport) {
    const { id, questions } = dns.decode(message);
    const [{ name }] = questions;
    forwarded.push(`${transport} ${name}`);
    const isCut = name.startsWith("long.") && transport === "udp";
    const answers = isCut ? [] : [{ type: "A", name, ttl: 1, data: "192.0.2.1" }];
    return dns.encode({ type: "response", id, questions, answers, flags: isCut ? dns.TRUNCATED_RESPONSE : 0 });
  }
  const upstream = [{ host, port: await listenForDns({ ...cluster, host, port: 0, respond }) }];
  const port = await serveClusterDns({ host, port: 0 }, { ...cluster, resolvers: async () => upstream });
  const resolver = new Resolver();
  resolver.setServers([`${host}:${port}`]);

  async function send(...messages) {
    const socket = createSocket("udp4");
    onTestFinished(() => void socket.close());
    for (const message of messages) socket.send(Buffer.isBuffer(message) ? message : dns.encode(message), port, host);
    const [bytes] = await once(socket, "message");
    return { ...dns.decode(bytes), size: bytes.length };
  }
  const ask = (name, type = "A", more = {}) => send({ type: "query", id: 7, questions: [{ name, type }], ...more });
  return {
    ...cluster,
    resolver,
    send,
    ask,
    forwarded,
    upstream,
    port,
    put: (...objects) => putServices(cluster, ...objects),
  };
}

test("Services, their ports, their members and pods have names", async () => {
  const { resolver, put, ask, forwarded } = await startDns();
  const members = [
    { address: "10.1.0.1", hostname: "db-0" },
    "10.1.0.2",
    { address: "10.1.0.3", conditions: { ready: false } },
  ];
  const [web] = await put(service("web"), service("db", { clusterIP: "None" }), slice("db", members));
  const pointer = async (address) =>
    (await ask(`${address.split(".").reverse().join(".")}.in-addr.arpa`, "PTR")).answers[0].data;

  expect(await resolver.resolve4(inDefault("web"))).toEqual([web.spec.clusterIP]);
  expect((await resolver.resolve4(inDefault("db"))).sort()).toEqual(["10.1.0.1", "10.1.0.2"]);
  expect(await resolver.resolve4(inDefault("db-0.db"))).toEqual(["10.1.0.1"]);
  expect(await resolver.resolve4(inDefault("10-1-0-2.db"))).toEqual(["10.1.0.2"]);
  expect(await resolver.resolve4("10-9-8-7.default.pod.cluster.local")).toEqual(["10.9.8.7"]);
  expect(await resolver.resolveSrv(inDefault("_http._tcp.web"))).toMatchObject([{ name: inDefault("web"), port: 80 }]);
  const located = await resolver.resolveSrv(inDefault("_http._tcp.db"));
  expect(located.map(({ name, port }) => `${name}:${port}`).sort()).toEqual(
    ["10-1-0-2.db", "db-0.db"].map((name) => `${inDefault(name)}:8080`),
  );
  expect(await pointer(web.spec.clusterIP)).toBe(inDefault("web"));
  expect(await pointer("10.1.0.1")).toBe(inDefault("db-0.db"));
  expect((await ask("WEB.Default.svc.cluster.LOCAL")).answers).toMatchObject([
    { name: "WEB.Default.svc.cluster.LOCAL" },
  ]);

  const missing = ["nothing", "10-1-0-3.db", "_http._udp.web", "a.b.c.web"].map(inDefault);
  for (const name of [...missing, "web.svc.cluster.local", "1-2-3.default.pod.cluster.local"]) {
    expect(await ask(name), name).toMatchObject({ rcode: "NXDOMAIN", authorities: [{ type: "SOA" }] });
  }
  for (const name of [inDefault("web"), "default.svc.cluster.local"]) {
    expect(await ask(name, "AAAA"), name).toMatchObject({
      rcode: "NOERROR",
      answers: [],
      authorities: [{ type: "SOA" }],
    });
  }
  expect(forwarded).toEqual([]);
});

test("other names are forwarded, and an ExternalName is followed", async () => {
  const { resolver, put, ask, forwarded, upstream } = await startDns();
  const alias = (name, externalName) => service(name, { type: "ExternalName", externalName });
  const [web] = await put(
    service("web"),
    alias("out", "long.example."),
    alias("in", inDefault("web")),
    alias("ring", inDefault("ring")),
  );

  expect(await resolver.resolve4("long.example")).toEqual(["192.0.2.1"]);
  expect(forwarded).toEqual(["udp long.example", "tcp long.example"]);
  expect((await ask(inDefault("out"))).answers.map(({ data }) => data)).toEqual(["long.example", "192.0.2.1"]);
  expect(await resolver.resolve4(inDefault("in"))).toEqual([web.spec.clusterIP]);
  expect((await ask(inDefault("ring"))).answers.every(({ type }) => type === "CNAME")).toBe(true);
  upstream.length = 0;
  expect((await ask("other.example")).rcode).toBe("SERVFAIL");
});

test("a long answer is cut for UDP, and whole over TCP", async () => {
  const { resolver, put, ask } = await startDns();
  const addresses = Array.from({ length: 100 }, (_, index) => `10.1.0.${index + 1}`);
  await put(service("db", { clusterIP: "None" }), slice("db", addresses));

  const plain = await ask(inDefault("db"));
  const extended = await ask(inDefault("db"), "A", { additionals: [{ type: "OPT", name: ".", udpPayloadSize: 4096 }] });
  expect([plain.flag_tc, extended.flag_tc]).toEqual([true, true]);
  expect(plain.size).toBeLessThanOrEqual(512);
  expect(extended.size).toBeLessThanOrEqual(1232);
  expect(extended.answers.length).toBeGreaterThan(plain.answers.length);
  expect((await resolver.resolve4(inDefault("db"))).sort()).toEqual(addresses.toSorted());
});

test("what is not a query gets no reply, and a taken port is not fatal", async () => {
  const started = await startDns();
  const reply = await started.send(Buffer.from("not dns"), { type: "response", id: 1 }, { type: "query", id: 2 });
  expect(reply).toMatchObject({ id: 2, rcode: "FORMERR" });
  expect(await serveClusterDns({ host, port: started.port }, { ...started, resolvers: async () => [] })).not.toBe(
    started.port,
  );
});

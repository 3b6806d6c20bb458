import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createHttp2Server } from "node:http2";
import { expect, onTestFinished, test } from "vitest";
import { probeOnce } from "./probe.ts";

const run = { state: { pod: { spec: {} }, addresses: ["127.0.0.1"] } };

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address().port;
}

async function verdictOf(probe, ports = []) {
  const result = await probeOnce(
    run,
    { spec: { ports } },
    { timeoutSeconds: 20, ...probe },
    new AbortController().signal,
  );
  return result.passed || `${result.kind}: ${result.message}`;
}

test("an HTTP probe sends its headers, finds a named port, and follows redirects on its own host only", async () => {
  const locations = { "/near": "/missing", "/far": "http://127.0.0.2:1/", "/loop": "/loop" };
  const server = createServer(({ url, headers }, response) => {
    if (locations[url]) response.writeHead(302, { location: locations[url] });
    else response.writeHead(url === "/ok" && headers.host === "shop.test" ? 200 : 404);
    response.end();
  });
  const ports = [{ name: "http", containerPort: await listen(server) }];
  const get = (path, more = {}) => verdictOf({ httpGet: { path, port: "http", ...more } }, ports);
  expect(await get("/ok", { httpHeaders: [{ name: "Host", value: "shop.test" }] })).toBe(true);
  expect(await get("/near")).toBe("failed: HTTP probe failed with statuscode: 404");
  expect(await get("/far")).toBe(true);
  expect(await get("/loop")).toMatch(/^failed: .*10 redirects/);
  expect(await get("/ok", { port: "other" })).toMatch(/^errored: .*no port named/);
});

test("a TCP probe needs a listener, and a silent server runs out of time", async () => {
  const server = createServer(() => {});
  const port = await listen(server);
  expect(await verdictOf({ tcpSocket: { port } })).toBe(true);
  expect(await verdictOf({ httpGet: { port }, timeoutSeconds: 0.02 })).toMatch(/^failed: no answer within/);
  await once(server.close(), "close");
  expect(await verdictOf({ tcpSocket: { port } })).toMatch(/^failed: .*ECONNREFUSED/);
});

test("a gRPC probe passes only for a service that is serving", async () => {
  const statuses = { up: 1, down: 2 };
  const server = createHttp2Server(async (request, response) => {
    const status = statuses[Buffer.concat(await request.toArray()).toString("utf8", 7)];
    response.addTrailers({ "grpc-status": status ? "0" : "5" });
    response.end(Buffer.from(status ? [0, 0, 0, 0, 2, 8, status] : []));
  });
  const port = await listen(server);
  const check = (service) => verdictOf({ grpc: { port, service } });
  expect(await check("up")).toBe(true);
  expect(await check("down")).toBe('failed: service unhealthy (responded with "NOT_SERVING")');
  expect(await check("unknown")).toMatch(/^failed: .*code 5/);
});

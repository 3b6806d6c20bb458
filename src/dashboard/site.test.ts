import { expect, onTestFinished, test, vi } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
import { startDashboard, target } from "../../test/support/dashboard.ts";
import { Client } from "../client/client.ts";
import { VirtualClock } from "../environment/virtual-clock.ts";
import { DashboardListener } from "./listener.ts";

const bareCluster = () => startTestCluster({ components: [] });

test("a link signs in once, and a wrong guess does not use it up", async () => {
  const { call, signIn, token } = await startDashboard(await bareCluster());
  expect(await call("identity")).toMatchObject({ status: 401 });
  expect(await call("sign-in", { token: "guess" })).toMatchObject({ status: 401 });

  const { headers } = await signIn();
  expect(headers["set-cookie"][0]).toMatch(/; Path=\/api\/; HttpOnly; SameSite=Strict/);
  expect(await call("sign-in", { token })).toMatchObject({ status: 401, message: "This link has already been used." });
  expect(await call("identity")).toMatchObject({ status: 200, user: "admin", context: "test", isHub: false });
});

test("the API is asked nothing until a page is open, and the page's watches end with it", async () => {
  const cluster = await bareCluster();
  const watch = vi.spyOn(Client.prototype, "watch");
  onTestFinished(() => watch.mockRestore());
  const openWatches = () => watch.mock.settledResults.filter(({ type }) => type === "incomplete").length;
  const { signIn, follow } = await startDashboard(cluster);
  await signIn();
  expect((await cluster.http("GET", "/metrics")).text).not.toMatch(/^apiserver_request_total/m);

  const feed = await follow();
  await expect.poll(() => feed.states.pods, { timeout: 30_000 }).toEqual({ type: "live" });
  expect(openWatches()).toBeGreaterThan(0);
  feed.close();
  await expect.poll(openWatches, { timeout: 30_000 }).toBe(0);
});

test("a request needs both secrets, the dashboard's own host and its own origin", async () => {
  const { call, signIn, secrets, port } = await startDashboard(await bareCluster());
  await signIn();
  const cases = [
    [{ "x-flotilla-key": undefined }, 401],
    [{ "x-flotilla-key": secrets.cookie.split("=")[1] }, 401],
    [{ cookie: undefined }, 401],
    [{ cookie: `flotilla-${port}=planted; ${secrets.cookie}` }, 200],
    [{ origin: undefined }, 403],
    [{ origin: "null" }, 403],
    [{ origin: `http://127.0.0.1:${port + 1}` }, 403],
    [{ host: `rebound.test:${port}`, origin: `http://rebound.test:${port}` }, 403],
    [{ host: `localhost:${port}`, origin: `http://localhost:${port}` }, 200],
  ];
  for (const [headers, status] of cases) {
    const answer = await call("identity", {}, headers);
    expect(answer.status, JSON.stringify(headers)).toBe(status);
    expect(answer.headers["content-security-policy"]).toContain("default-src 'none'");
  }
});

test("a link lasts an hour, and a session a day", async () => {
  const cluster = await bareCluster();
  const clock = new VirtualClock();
  const [unused, used] = [await startDashboard(cluster, { clock }), await startDashboard(cluster, { clock })];
  await used.signIn();
  await clock.advance(3_600_001);
  expect((await unused.call("sign-in", { token: unused.token })).message).toBe("This link has expired.");
  expect((await used.call("identity")).status).toBe(200);
  await clock.advance(23 * 3_600_000);
  expect(await used.call("identity")).toMatchObject({ status: 401, message: "Your session has ended." });
});

test("signing out ends the session and its feed", async () => {
  const { call, signIn, follow } = await startDashboard(await bareCluster());
  await signIn();
  const feed = await follow();
  expect((await call("sign-out")).status).toBe(200);
  await feed.ended;
  expect((await call("identity")).status).toBe(401);
});

test("bad requests are refused, and no path of the API is passed on", async () => {
  const { call, signIn, port, secrets } = await startDashboard(await bareCluster());
  await signIn();
  const web = target("Deployment", "web");
  const cases = [
    ["why", "{", 400],
    ["why", "null", 400],
    ["why", { target: { ...web, name: "x".repeat(20_000) } }, 413],
    ["log", { target: target("Pod", ".."), container: "" }, 400],
    ["log", { target: target("Pod", "web/proxy"), container: "" }, 400],
    ["log", { target: target("Pod", ""), container: "" }, 400],
    ["act", { type: "constructor", target: web }, 400],
    ["act", { type: "scale", target: web, replicas: -1 }, 400],
    ["act", { type: "cordon", target: web }, 400],
    ["act", { type: "scale", target: web, replicas: 1 }, 404],
    ["v1/namespaces", {}, 404],
  ];
  for (const [name, body, status] of cases) {
    expect(await call(name, body), JSON.stringify(body).slice(0, 100)).toMatchObject({ status });
  }
  const page = await fetch(`http://127.0.0.1:${port}/api/v1/namespaces/default/pods/web/proxy/`, { headers: secrets });
  expect([page.status, page.headers.get("content-type")]).toEqual([404, "application/json"]);
});

test("a port that is taken is refused with the flag to change", async () => {
  const { port } = await startDashboard(await bareCluster());
  await expect(DashboardListener.reserve(port, "--dashboard-port")).rejects.toThrow(/in use.*--dashboard-port/);
});

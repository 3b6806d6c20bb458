import { expect, onTestFinished, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { finished } from "../../../test/support/operations.ts";
import { formatMicroTime } from "../../api/time.ts";
import { Leases } from "../../api/types/coordination-v1.ts";
import { Nodes } from "../../api/types/core-v1.ts";
import { startFleet } from "../../cluster/start-fleet.ts";
import { validate } from "./validate.ts";
import { judgeNodes } from "./verdict.ts";

/** Node `a` is well, `b` is not Ready, and `c` is Ready but fails its health check. */
const nodesNamed = (names) =>
  [...names].map((name) => ({
    metadata: { name },
    spec: {},
    status: { conditions: [{ type: "Ready", status: name === "b" ? "False" : "True" }] },
  }));

test.each([
  ["a", {}, "healthy"],
  ["", {}, "broken"],
  ["", { nodes: 0 }, "healthy"],
  ["ab", {}, "broken"],
  ["ab", { allowNotReady: 1 }, "usable"],
  ["ab", { nodes: 1 }, "healthy"],
  ["ab", { nodeNames: ["a"] }, "healthy"],
  ["ab", { nodes: 1, nodeNames: ["b"] }, "broken"],
  ["ac", { nodes: 1 }, "broken"],
  ["abc", { allowNotReady: 1 }, "broken"],
  ["a", { nodes: 3, allowNotReady: 2 }, "usable"],
  ["b", { allowNotReady: 1 }, "broken"],
])("nodes %j with %j are %s", (names, expectations, verdict) => {
  const healthOf = (name) => (name === "c" ? "its /healthz answered 500" : undefined);
  expect(judgeNodes(nodesNamed(names), healthOf, expectations).verdict).toBe(verdict);
});

async function start() {
  const cluster = await startTestCluster({ nodes: 2 });
  const { client, clock } = cluster;
  const [first] = (await client.list(Nodes)).items;
  const setDown = (value) => {
    const body = { metadata: { annotations: { "flotilla.dev/simulate-down": value } } };
    return client.patch(Nodes, first.metadata, { type: "merge", body });
  };
  const check = (options) => finished(clock, validate(client, { clock, timeoutMs: 3000, ...options }));
  return { ...cluster, name: first.metadata.name, setDown, check };
}

test("a healthy cluster passes at once, and surplus nodes are reported", async () => {
  const { clock, check, name } = await start();
  const startMs = clock.nowMs();
  const result = await check({ nodeNames: [name] });
  expect(result).toMatchObject({
    verdict: "healthy",
    problems: [],
    notes: [expect.stringContaining("1 node more than")],
  });
  expect(clock.nowMs()).toBe(startMs);
});

test("it names what is wrong with each node, and waits for one to come back", async () => {
  const { client, clock, check, name, setDown } = await start();
  await setDown("true");
  await clock.advance(60_000);
  const conditions = [{ type: "Ready", status: "True" }];
  await client.create(Nodes, { metadata: { name: "pretender" }, status: { conditions } });
  const result = await check({ nodeNames: ["absent"], nodes: 4, allowNotReady: 3 });
  expect(result).toMatchObject({ verdict: "usable", problems: ["1 of 4 expected nodes healthy"] });
  expect(result.nodes.filter(({ problem }) => problem)).toEqual([
    { name: "absent", problem: "it has not registered" },
    { name, problem: expect.stringContaining("it is not Ready: NodeStatusUnknown") },
    { name: "pretender", problem: expect.stringMatching(/^its \/healthz answered \d+: \w/) },
  ]);

  await client.delete(Nodes, { name: "pretender" });
  const waiting = validate(client, { clock });
  await clock.advance(5000);
  await setDown(null);
  expect((await finished(clock, waiting)).verdict).toBe("healthy");
});

test("a scheduler that has stopped renewing its Lease makes the cluster broken", async () => {
  const { client, clock, check } = await start();
  const spec = { holderIdentity: "a", leaseDurationSeconds: 15, renewTime: formatMicroTime(clock.nowMs()) };
  await client.create(Leases, { metadata: { namespace: "kube-system", name: "kube-scheduler" }, spec });
  expect((await check()).verdict).toBe("healthy");
  await clock.advance(31_000);
  expect(await check()).toMatchObject({
    verdict: "broken",
    problems: [expect.stringContaining("kube-scheduler has not")],
  });
});

test("on a hub every member is validated through the proxy, and the worst verdict counts", async () => {
  const { client, members, stop } = await startFleet({ members: ["eu", "us"] });
  onTestFinished(stop);
  const verdicts = async (options) => {
    const result = await validate(client, options);
    return [result.verdict, ...result.members.map(({ name, verdict, nodes }) => `${name} ${verdict} ${nodes.length}`)];
  };
  expect(await verdicts({})).toEqual(["healthy", "eu healthy 1", "us healthy 1"]);
  await members.us.client.create(Nodes, { metadata: { name: "silent" } });
  expect(await verdicts({ timeoutMs: 1 })).toEqual(["broken", "eu healthy 1", "us broken 2"]);
  expect(await verdicts({ timeoutMs: 1, allowNotReady: 1 })).toEqual(["usable", "eu healthy 1", "us usable 2"]);
});

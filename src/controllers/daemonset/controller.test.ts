import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { activePods, eventsOf, named, namesOf, workload } from "../../../test/support/workloads.ts";
import { DaemonSets } from "../../api/types/apps-v1.ts";
import { Nodes, Pods } from "../../api/types/core-v1.ts";

test("follows nodes as they start and stop matching, cordoned or not", async () => {
  const { client, clock } = await startTestCluster({ nodes: 2 });
  const [a, b] = namesOf((await client.list(Nodes)).items);
  const nodesAfter = async (name, role, spec = {}) => {
    await client.patch(Nodes, { name }, { type: "merge", body: { metadata: { labels: { role } }, spec } });
    await clock.advance(1000);
    return (await activePods(client)).map((pod) => pod.spec.nodeName).sort();
  };
  await client.create(DaemonSets, workload("agent", {}, { nodeSelector: { role: "edge" } }));
  expect(await nodesAfter(a, "edge")).toEqual([a]);
  expect(await nodesAfter(b, "edge", { unschedulable: true })).toEqual([a, b]);
  expect(await nodesAfter(a, "core")).toEqual([b]);
  const { status } = await client.get(DaemonSets, named("agent"));
  expect(status).toMatchObject({ desiredNumberScheduled: 1, numberAvailable: 1, updatedNumberScheduled: 1 });
});

test("replaces a pod that its node keeps rejecting ever more slowly", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  const [nodeName] = namesOf((await client.list(Nodes)).items);
  await client.create(
    DaemonSets,
    workload("agent", {}, { nodeName, container: { resources: { requests: { cpu: "1M" } } } }),
  );
  await clock.advance(20_000);
  // Two at once, then after 1, 3, 7 and 15 seconds.
  const events = await eventsOf(client, "agent");
  expect(events.filter((event) => event.startsWith("SuccessfulCreate"))).toHaveLength(6);
  expect(events).toContainEqual(expect.stringMatching(/^FailedDaemonPod: Found failed daemon pod default\/agent-/));
  expect((await client.list(Pods)).items.map(({ status }) => status.phase)).toEqual(["Failed"]);
});

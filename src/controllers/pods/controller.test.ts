import { expect, test } from "vitest";
import { startHousekeeping } from "../../../test/support/housekeeping.ts";
import { secondsAgo } from "../../../test/support/workloads.ts";
import { Nodes, Pods } from "../../api/types/core-v1.ts";
import { findCondition } from "../../rules/conditions.ts";
import { planSurplus } from "./plan.ts";

const held = { finalizers: ["example.com/hold"] };

test("the pods of a deleted node fail and go after 40 s, unless it returns", async () => {
  const { addNode, addPod, clock, find, remove } = await startHousekeeping();
  for (const name of ["a", "b"]) {
    await addNode(name);
    await addPod(name, { nodeName: name });
    await remove(Nodes, name);
  }
  await addPod("held", { metadata: held });
  await clock.advance(39_000);
  expect(await find(Pods, "a")).toBeDefined();
  await addNode("b");
  await clock.advance(1000);
  expect(await find(Pods, "a")).toBeUndefined();
  expect(await find(Pods, "b")).toBeDefined();
  const { status } = await find(Pods, "held");
  expect([status.phase, findCondition(status.conditions, "DisruptionTarget").reason]).toEqual([
    "Failed",
    "DeletionByPodGC",
  ]);
});

test("an out-of-service node's pods go without its word", async () => {
  const { addNode, addPod, find, merge, report } = await startHousekeeping();
  await addNode("a");
  await addPod("web");
  await merge(Nodes, "a", { spec: { taints: [{ key: "node.kubernetes.io/out-of-service", effect: "NoExecute" }] } });
  expect(await find(Pods, "web")).toBeDefined();
  await report("a", { Ready: "False" });
  expect(await find(Pods, "web")).toBeUndefined();
});

test("a deleted pod that never had a node fails", async () => {
  const { create, find, remove } = await startHousekeeping();
  await create(Pods, "web", { metadata: held, spec: { containers: [{ name: "main", image: "app" }] } });
  await remove(Pods, "web");
  expect((await find(Pods, "web")).status.phase).toBe("Failed");
});

test.each([
  [3, []],
  [2, ["evicted"]],
  [1, ["evicted", "old"]],
])("with room for %i finished pods, %j go", (limit, want) => {
  const pod = (name, age, reason) => ({ metadata: { name, creationTimestamp: secondsAgo(age) }, status: { reason } });
  const actions = planSurplus([pod("new", 5), pod("evicted", 1, "Evicted"), pod("old", 9)], limit);
  expect(actions.map(({ object }) => object.metadata.name)).toEqual(want);
});

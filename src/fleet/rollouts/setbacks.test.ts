import { expect, test } from "vitest";
import { on, startTestFleet } from "../../../test/support/fleet.ts";
import { BAD, CANARY, rolloutPolicy, staged } from "../../../test/support/staged.ts";
import { activePods, imageOf, named, podTemplate, workload } from "../../../test/support/workloads.ts";
import { OverridePolicies, PropagationPolicies } from "../../api/fleet/policy.ts";
import { RolloutPolicies } from "../../api/fleet/rollout.ts";
import { Deployments, StatefulSets } from "../../api/types/apps-v1.ts";
import { Pods } from "../../api/types/core-v1.ts";
import { approveRollout } from "../../operations/fleet/rollout.ts";
import { rolloutStatus } from "../../operations/fleet/rollout-status.ts";

const target = "deployment/web";
const TWO = ["eu", "us"];
const WITH_APPROVAL = [CANARY, { name: "rest", approval: true }];

async function setReadiness({ client }, isReady) {
  const body = { metadata: { annotations: { "flotilla.dev/simulate-ready": `${isReady}` } } };
  for (const { metadata } of await activePods(client)) await client.patch(Pods, metadata, { type: "merge", body });
}

test("a canary that is cut off while it settles lets nothing through", async () => {
  const fleet = await staged({ names: TWO, progressDeadlineSeconds: 30 });
  await fleet.release({ image: "bad:2", simulate: { "run-time": "12s", "exit-code": "1" } });
  await fleet.clock.advance(11_000);
  expect((await fleet.status()).clusters[0]).toMatchObject({ name: "eu", state: "Settling" });
  fleet.members.eu.cutOff();
  await fleet.clock.advance(60_000);
  expect(fleet.everSeen.us).toEqual(["app:1"]);
  expect((await fleet.status()).failure).toMatch(/^in eu, .*cannot be reached/);
});

test("a StatefulSet that fails after all its pods were updated is rolled back too", async () => {
  const fleet = await staged({ names: TWO, type: StatefulSets, progressDeadlineSeconds: 20 });
  await fleet.release({ image: "app:2" });
  await fleet.clock.advance(14_000);
  expect((await fleet.status()).clusters[0]).toMatchObject({ name: "eu", state: "Settling" });
  await setReadiness(fleet.members.eu, false);
  await fleet.clock.advance(45_000);
  expect((await activePods(fleet.members.eu.client)).map(imageOf)).toEqual(["app:1", "app:1"]);
  expect(await fleet.status()).toMatchObject({ phase: "RolledBack", message: expect.stringContaining("is back at") });
});

test("a canary that has settled and then keeps going down and up fails by the deadline", async () => {
  const fleet = await staged({ names: TWO, stages: WITH_APPROVAL, progressDeadlineSeconds: 20 });
  await fleet.release({ image: "app:2" });
  await fleet.clock.advance(22_000);
  await setReadiness(fleet.members.eu, false);
  await fleet.clock.advance(2000);
  await approveRollout(fleet.hub, { target });
  // It is never down for the 20 s of the deadline, nor up for the 10 s of the settle time.
  for (const isReady of [true, false, true, false, true, false]) {
    await setReadiness(fleet.members.eu, isReady);
    await fleet.clock.advance(7000);
  }
  expect((await fleet.status()).failure).toMatch(/^in eu, .*deadline of 20s/);
  expect(fleet.everSeen.us).toEqual(["app:1"]);
});

test("a stage that waits for approval still waits when its clusters have left and come back", async () => {
  const fleet = await staged({ names: TWO, stages: WITH_APPROVAL });
  await fleet.release({ image: "app:2" });
  await fleet.clock.advance(22_000);
  await fleet.taint("us", { key: "example.com/maintenance", effect: "NoExecute" });
  await fleet.clock.advance(10_000);
  expect(await fleet.images()).toEqual({ eu: "app:2" });
  await fleet.taint("us");
  await fleet.clock.advance(6000);
  expect(await fleet.images()).toEqual({ eu: "app:2", us: "app:1" });
  await approveRollout(fleet.hub, { target });
  await fleet.clock.advance(12_000);
  expect(await fleet.status()).toMatchObject({ phase: "Complete" });
});

test("a stage that is added behind the one under way still needs its approval", async () => {
  const rest = { name: "rest", maxConcurrent: 1 };
  const fleet = await staged({ stages: [CANARY, rest] });
  await fleet.release({ image: "app:2" });
  await fleet.clock.advance(22_000);
  const guarded = { name: "guarded", clusters: { clusterNames: ["us"] }, approval: true };
  await fleet.change(RolloutPolicies, named("web"), { spec: { stages: [CANARY, guarded, rest] } });
  await fleet.clock.advance(12_000);
  expect(await fleet.images()).toEqual({ eu: "app:2", ap: "app:2", us: "app:1" });
  expect(await fleet.status()).toMatchObject({ phase: "AwaitingApproval", stage: "guarded" });
  await approveRollout(fleet.hub, { target });
  await fleet.clock.advance(12_000);
  expect(await fleet.status()).toMatchObject({ phase: "Complete" });
});

test("the present state is not Complete while the hub has yet to take up the latest change", async () => {
  const fleet = await staged({ names: TWO });
  const present = () => rolloutStatus(fleet.hub, { target, watch: false });
  expect(await present()).toMatchObject({ phase: "Complete" });
  await fleet.hub.delete(PropagationPolicies, named("web"));
  await fleet.clock.settle();
  await fleet.release({ image: "app:2" });
  expect(await fleet.images()).toEqual({ eu: "app:1", us: "app:1" });
  expect(await present()).toMatchObject({ phase: "Progressing", message: expect.stringContaining("take it up") });
});

test("a good revision that is known only with overrides goes to new clusters with the same ones", async () => {
  const fleet = await startTestFleet({ names: ["eu", "us", "ap"] });
  const adding = (argument, ...clusterNames) => ({
    targetCluster: { clusterNames },
    overriders: { argsOverrider: [{ containerName: "main", operator: "add", value: [argument] }] },
  });
  const overrideRules = [adding("west", "eu", "us"), adding("east", "ap")];
  await fleet.hub.create(OverridePolicies, { metadata: named("web"), spec: { overrideRules } });
  await fleet.propagate(Deployments, workload("web", { replicas: 1 }), on("eu"));
  await fleet.hub.create(RolloutPolicies, rolloutPolicy());
  await fleet.change(Deployments, named("web"), { spec: { template: podTemplate("web", BAD) } });
  await fleet.clock.advance(5000);

  await fleet.place("web", on("eu", "us", "ap"));
  await fleet.clock.advance(5000);
  const good = { image: "127.0.0.1:5000/app:1", args: ["west"] };
  const containers = await fleet.copies(Deployments, "web", ({ spec }) => spec.template.spec.containers[0]);
  expect(containers).toEqual({ eu: expect.objectContaining(good), us: expect.objectContaining(good) });
});

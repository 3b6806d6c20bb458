import { expect, test } from "vitest";
import { evenly, on, startTestFleet } from "../../../test/support/fleet.ts";
import { sendHttp } from "../../../test/support/http.ts";
import { finished } from "../../../test/support/operations.ts";
import { warningsOf } from "../../../test/support/pod-api.ts";
import { BAD, CANARY, rolloutPolicy, staged, whyOf } from "../../../test/support/staged.ts";
import { conditionsOf, eventsOf, named, workload } from "../../../test/support/workloads.ts";
import { OverridePolicies } from "../../api/fleet/policy.ts";
import { RolloutPolicies, StagedRollouts } from "../../api/fleet/rollout.ts";
import { Deployments, StatefulSets } from "../../api/types/apps-v1.ts";
import { ConfigMaps, Nodes } from "../../api/types/core-v1.ts";
import { abortRollout, approveRollout } from "../../operations/fleet/rollout.ts";
import { rolloutStatus } from "../../operations/fleet/rollout-status.ts";
import { scale } from "../../operations/scale.ts";
import { wait } from "../../operations/wait/wait.ts";

const web = named("web");
const target = "deployment/web";
const FIVE = ["eu", "us", "ap", "sa", "af"];
const TWO = ["eu", "us"];
const everywhere = (names, value) => Object.fromEntries(names.map((name) => [name, value]));
const reasonsOf = async (fleet) => (await eventsOf(fleet.hub, "web")).map((line) => line.split(":")[0]);

test("a change goes stage by stage: after the settle time, with approval, and two clusters at a time", async () => {
  const fleet = await staged({ names: FIVE, stages: [CANARY, { name: "rest", maxConcurrent: 2, approval: true }] });
  const fewestReady = await fleet.lowWaterMark();
  const updated = async () =>
    Object.entries(await fleet.images()).flatMap(([name, image]) => (image === "app:2" ? name : []));
  await expect(approveRollout(fleet.hub, { target })).rejects.toThrow("is not waiting for approval");

  await fleet.release({ image: "app:2" });
  const lines = [];
  const following = rolloutStatus(fleet.hub, { target, clock: fleet.clock, onProgress: (line) => lines.push(line) });
  // Two pods take 5 s each, one after the other, and then the canary settles for 10 s.
  await fleet.clock.advance(19_000);
  expect(await fleet.status()).toMatchObject({ phase: "Progressing", stage: "canary" });
  expect(await finished(fleet.clock, following)).toMatchObject({ phase: "AwaitingApproval", stage: "rest" });
  expect(lines).toContainEqual(expect.stringMatching(/^eu \(canary\): revision \w+ \(new\), 2\/2 ready\. Settling/));
  expect((await fleet.hub.get(Deployments, web)).status.updatedReplicas).toBe(2);
  expect(await whyOf(fleet, target)).toMatch(/Stage rest needs approval.*flotilla rollout approve deployment\/web/s);

  await expect(approveRollout(fleet.hub, { target, revision: "other" })).rejects.toThrow("not other");
  await approveRollout(fleet.hub, { target, dryRun: true });
  await fleet.clock.advance(5000);
  expect(await updated()).toEqual(["eu"]);
  await approveRollout(fleet.hub, { target });
  const ending = rolloutStatus(fleet.hub, { target, clock: fleet.clock });
  await fleet.clock.advance(9000);
  expect(await updated()).toEqual(["eu", "ap", "af"]);
  expect(await finished(fleet.clock, ending)).toMatchObject({ phase: "Complete" });
  expect(await updated()).toEqual(FIVE);
  expect(fewestReady()).toBe(10);
  expect(await reasonsOf(fleet)).toEqual(
    expect.arrayContaining(["RolloutStarted", "StagePassed", "AwaitingApproval", "RolloutApproved", "RolloutComplete"]),
  );
  expect((await fleet.status()).revisions).toHaveLength(1);
});

test("a bad image in a fleet of five reaches the canary only and is rolled back, wherever the hub is stopped", async () => {
  const fleet = await staged({ names: FIVE, store: "embedded" });
  const fewestReady = await fleet.lowWaterMark();
  const expectRolledBack = async (failure) => {
    expect(await fleet.status()).toMatchObject({ phase: "RolledBack", failure: expect.stringMatching(failure) });
    expect(await fleet.images()).toEqual(everywhere(FIVE, "app:1"));
  };

  await fleet.release(BAD);
  await fleet.clock.advance(2000);
  await expectRolledBack(/^in eu, .*cannot pull its image .*bad:1/);
  expect(await whyOf(fleet, target)).toMatch(/failed: in eu, .*cannot pull/);
  expect(await reasonsOf(fleet)).toEqual(expect.arrayContaining(["RolloutFailed", "RolledBack"]));
  expect(conditionsOf(await fleet.hub.get(Deployments, web)).Progressing).toBe("False ProgressDeadlineExceeded");
  await expect(wait(fleet.hub, { target, clock: fleet.clock })).rejects.toThrow("cannot pull its image");

  // This one looks healthy at first, and starts to crash while the hub is away.
  await fleet.release({ image: "bad:2", simulate: { "run-time": "12s", "exit-code": "1" } });
  await fleet.clock.advance(11_000);
  expect((await fleet.status()).clusters[0]).toMatchObject({ name: "eu", state: "Settling" });
  await fleet.stopHub();
  await fleet.clock.advance(15_000);
  await fleet.startHub();
  expect(await fleet.status()).toMatchObject({ phase: "RollingBack" });
  await fleet.stopHub();
  await fleet.startHub();
  await fleet.clock.advance(12_000);
  await expectRolledBack(/keeps crashing/);

  expect(fleet.everSeen).toEqual({ ...everywhere(FIVE, ["app:1"]), eu: ["app:1", "bad:1", "app:1", "bad:2", "app:1"] });
  expect(fewestReady()).toBe(8);
});

test("a failure in a later stage takes back every cluster that was touched, and no other", async () => {
  const fleet = await staged({ stages: [CANARY, { name: "rest", maxConcurrent: 1 }], progressDeadlineSeconds: 15 });
  const cordonNode = (unschedulable) =>
    fleet.members.ap.client.patch(Nodes, { name: "node-1" }, { type: "merge", body: { spec: { unschedulable } } });
  await cordonNode(true);
  await fleet.release({ image: "app:2" });
  const report = await finished(fleet.clock, rolloutStatus(fleet.hub, { target, clock: fleet.clock }));
  expect(report).toMatchObject({ phase: "RolledBack", failure: expect.stringMatching(/^in ap, .*deadline of 15s/) });
  const thereAndBack = ["app:1", "app:2", "app:1"];
  expect(fleet.everSeen).toEqual({ eu: thereAndBack, ap: thereAndBack, us: ["app:1"] });

  await cordonNode(false);
  const scaling = scale(fleet.hub, { target, replicas: 3, wait: true, clock: fleet.clock });
  await finished(fleet.clock, scaling);
  expect(await fleet.replicas("web")).toEqual({ eu: 3, us: 3, ap: 3 });
  expect(await fleet.images()).toEqual({ eu: "app:1", us: "app:1", ap: "app:1" });
});

test("Pause holds a failed change until it is approved or aborted, and an answer counts only once", async () => {
  const fleet = await staged({ names: TWO, onFailure: "Pause", progressDeadlineSeconds: 3 });
  await fleet.release({ image: "app:2" });
  await fleet.clock.advance(12_000);
  expect(await fleet.status()).toMatchObject({ phase: "Paused", failure: expect.stringContaining("deadline") });
  expect(await fleet.images()).toEqual({ eu: "app:2", us: "app:1" });
  await fleet.change(RolloutPolicies, web, { spec: { progressDeadlineSeconds: 60 } });
  await approveRollout(fleet.hub, { target });
  await fleet.clock.advance(23_000);
  expect(await fleet.status()).toMatchObject({ phase: "Complete" });
  await expect(abortRollout(fleet.hub, { target })).rejects.toThrow("has no change under way");

  await fleet.release(BAD);
  await fleet.clock.advance(2000);
  expect(await fleet.images()).toEqual({ eu: "bad:1", us: "app:2" });
  await abortRollout(fleet.hub, { target });
  await fleet.clock.advance(2000);
  expect(await fleet.status()).toMatchObject({
    phase: "RolledBack",
    failure: expect.stringMatching(/cannot pull.*it was aborted/),
  });
  await fleet.release({ image: "app:3" });
  expect(await fleet.status()).toMatchObject({ phase: "Progressing" });
  expect(await fleet.images()).toEqual({ eu: "app:3", us: "app:2" });
});

test("a newer change starts again from the first stage, and a return to the good revision waits for none", async () => {
  const fleet = await staged({
    stages: [CANARY, { name: "next", clusters: { clusterNames: ["us"] }, settleSeconds: 60 }],
  });
  await fleet.release({ image: "app:2" });
  await fleet.clock.advance(32_000);
  await fleet.release({ image: "app:3" });
  await fleet.clock.advance(19_000);
  expect(await fleet.status()).toMatchObject({ phase: "Progressing", stage: "canary" });
  expect(await fleet.images()).toEqual({ eu: "app:3", us: "app:2", ap: "app:1" });
  await fleet.release({ image: "app:1" });
  expect(await fleet.images()).toEqual({ eu: "app:1", us: "app:1", ap: "app:1" });
  expect(fleet.everSeen.ap).toEqual(["app:1"]);
});

test("scaling and failover go on, each cluster at the revision that its stage allows", async () => {
  const stages = [CANARY, { name: "rest", approval: true }];
  const spreadConstraints = [{ spreadByField: "cluster", minGroups: 2, maxGroups: 2 }];
  const placement = { ...evenly("eu", "us", "zz"), spreadConstraints };
  const fleet = await staged({ names: ["eu", "us", "zz"], stages, placement, failoverAfterMs: 1000 });
  await fleet.release({ image: "app:2" });
  await fleet.clock.advance(8000);
  await fleet.change(Deployments, web, { spec: { replicas: 6 } });
  expect(await fleet.replicas("web")).toEqual({ eu: 3, us: 3 });
  expect(await fleet.images()).toEqual({ eu: "app:2", us: "app:1" });

  await fleet.members.us.kill();
  await fleet.clock.advance(50_000);
  expect(await fleet.replicas("web")).toEqual({ eu: 3, zz: 3 });
  expect(await fleet.images()).toEqual({ eu: "app:2", zz: "app:1" });
  expect(await fleet.status()).toMatchObject({ phase: "AwaitingApproval", change: 1 });
  await approveRollout(fleet.hub, { target });
  await fleet.clock.advance(17_000);
  expect(await fleet.status()).toMatchObject({ phase: "Complete" });
});

test("a member that is down fails the change, and does not hold up the rollback", async () => {
  const fleet = await staged({ names: TWO, progressDeadlineSeconds: 20 });
  fleet.members.us.cutOff();
  await fleet.release({ image: "app:2" });
  const { phase, message } = await finished(fleet.clock, rolloutStatus(fleet.hub, { target, clock: fleet.clock }));
  expect(phase).toBe("RolledBack");
  expect(message).toMatch(/in us, .*cannot be reached.* not healthy in us\.$/);
  expect(await fleet.images()).toEqual({ eu: "app:1", us: "app:1" });
});

test("a canary that loses the workload before it has settled has proved nothing", async () => {
  const fleet = await staged({ names: TWO, placement: evenly(...TWO) });
  await fleet.release({ image: "app:2" });
  await fleet.taint("eu", { key: "example.com/maintenance", effect: "NoExecute" });
  await fleet.clock.advance(7000);
  expect(await fleet.status()).toMatchObject({ phase: "RolledBack", failure: expect.stringContaining("left eu") });
  expect(fleet.everSeen.us).toEqual(["app:1"]);
});

test("a policy that comes with the change stages it, overrides and dependencies follow, and deleting it lets go", async () => {
  const fleet = await startTestFleet({ names: TWO });
  const using = (name) =>
    workload("web", { replicas: 1 }, { container: { args: [name], envFrom: [{ configMapRef: { name } }] } });
  const argsOverrider = [{ containerName: "main", operator: "add", value: ["local"] }];
  await fleet.hub.create(OverridePolicies, {
    metadata: web,
    spec: { overrideRules: [{ overriders: { argsOverrider } }] },
  });
  for (const name of ["old", "new"]) await fleet.hub.create(ConfigMaps, { metadata: named(name) });
  await fleet.propagate(Deployments, using("old"), on(...TWO), { propagateDeps: true });
  const args = () => fleet.copies(Deployments, "web", ({ spec }) => spec.template.spec.containers[0].args.join(" "));

  await fleet.hub.create(RolloutPolicies, rolloutPolicy());
  await fleet.change(Deployments, web, { spec: using("new").spec });
  expect(await args()).toEqual({ eu: "new local", us: "old local" });
  await abortRollout(fleet.hub, { target });
  await fleet.clock.advance(1000);
  expect(await args()).toEqual({ eu: "old local", us: "old local" });
  expect(await fleet.copies(ConfigMaps, "old", Boolean)).toEqual({ eu: true, us: true });

  await fleet.hub.delete(RolloutPolicies, web);
  await fleet.clock.advance(1000);
  expect(await args()).toEqual({ eu: "new local", us: "new local" });
  expect(await fleet.copies(ConfigMaps, "old", Boolean)).toEqual({});
  expect((await fleet.hub.list(StagedRollouts)).items).toEqual([]);
  await expect(rolloutStatus(fleet.hub, { target })).rejects.toThrow("No RolloutPolicy selects deployment/web");
});

test("a member's own auto-rollback cannot make a bad revision look healthy", async () => {
  const fleet = await staged({ names: TWO, progressDeadlineSeconds: 25 });
  const metadata = { annotations: { "flotilla.dev/auto-rollback": "true" } };
  await fleet.change(Deployments, web, { metadata, spec: { progressDeadlineSeconds: 8 } });
  await fleet.clock.advance(12_000);
  await fleet.release({ image: "bad:1", simulate: { ready: "false" } });
  await fleet.clock.advance(28_000);
  expect(await fleet.status()).toMatchObject({ phase: "RolledBack" });
  expect(fleet.everSeen.us).toEqual(["app:1"]);
});

test("a StatefulSet's pod that is stuck on the bad revision is replaced", async () => {
  const fleet = await staged({ names: TWO, type: StatefulSets });
  await fleet.release(BAD);
  await fleet.clock.advance(12_000);
  expect(await fleet.status()).toMatchObject({ phase: "RolledBack" });
  expect(await fleet.copies(StatefulSets, "web", ({ status }) => status.readyReplicas)).toEqual({ eu: 2, us: 2 });
  expect(await reasonsOf(fleet)).toContain("ReplacedStuckPod");
});

test("an invalid policy is refused, with the field and the reason", async () => {
  const { hub } = await startTestFleet({ names: [] });
  const cases = [
    [{ stages: [] }, "spec.stages: Required value"],
    [{ resourceSelectors: [] }, "spec.resourceSelectors: Required value"],
    [{ stages: [CANARY, CANARY] }, 'spec.stages[1].name: Duplicate value: "canary"'],
    [{ stages: [{ name: "all" }, CANARY] }, "spec.stages[0].clusters: Required value: only the last stage"],
    [{ stages: [{ name: "Not A Name" }] }, "spec.stages[0].name: Invalid value"],
    [{ stages: [{ name: "all", maxConcurrent: 0 }] }, "spec.stages[0].maxConcurrent: Invalid value: 0"],
    [{ stages: [{ name: "all", settleSeconds: -1 }] }, "spec.stages[0].settleSeconds: Invalid value: -1"],
    [{ progressDeadlineSeconds: 0 }, "spec.progressDeadlineSeconds: Invalid value: 0"],
    [{ onFailure: "Ignore" }, 'supported values: "Rollback", "Pause"'],
  ];
  for (const [spec, message] of cases) {
    await expect(hub.create(RolloutPolicies, rolloutPolicy(spec))).rejects.toThrow(message);
  }
});

test("an early stage whose empty affinity takes every cluster is accepted with a warning", async () => {
  const { connection } = await startTestFleet({ names: [] });
  const { apiVersion, kind } = RolloutPolicies;
  const path = `/apis/${apiVersion}/namespaces/default/rolloutpolicies?dryRun=All`;
  const headers = { "content-type": "application/json" };
  async function warningsAbout(stages) {
    const body = JSON.stringify({ apiVersion, kind, ...rolloutPolicy({ stages }) });
    const answer = await sendHttp(connection, { method: "POST", path, headers, body });
    expect(answer.status).toBe(201);
    return warningsOf(answer);
  }
  for (const clusters of [{}, { clusterNames: [] }, { labelSelector: { matchLabels: {} } }]) {
    const all = { name: "all", clusters };
    expect(await warningsAbout([all, CANARY])).toContain("spec.stages[0].clusters: an empty affinity matches every");
    expect(await warningsAbout([CANARY, all])).toBe("");
  }
});

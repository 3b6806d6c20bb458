import { expect, test } from "vitest";
import { evenly, slowDeployment, startTestFleet } from "../../test/support/fleet.ts";
import { finished } from "../../test/support/operations.ts";
import { whyOf } from "../../test/support/staged.ts";
import { eventsOf, named } from "../../test/support/workloads.ts";
import { PropagationPolicies } from "../api/fleet/policy.ts";
import { Deployments } from "../api/types/apps-v1.ts";
import { setCordon } from "../operations/fleet/cordon.ts";
import { drainCluster } from "../operations/fleet/drain.ts";

const FAILBACK = { "flotilla.dev/failback": "true", "flotilla.dev/failback-after-seconds": "10" };
const annotate = (fleet, annotations) => fleet.change(PropagationPolicies, named("web"), { metadata: { annotations } });
const drain = ({ hub, clock }, cluster) => finished(clock, drainCluster(hub, { cluster, clock }));
const cordon = ({ hub }, name, cordoned) => setCordon(hub, { name, cordoned });

async function running(names, options = {}) {
  const fleet = await startTestFleet({ names, ...options });
  await fleet.propagate(Deployments, slowDeployment("web", 6), evenly(...names));
  await annotate(fleet, FAILBACK);
  await fleet.clock.advance(6000);
  return fleet;
}

async function replicasAfter(fleet, seconds) {
  await fleet.clock.advance(seconds * 1000);
  return fleet.replicas("web");
}

test("replicas return to a member that has recovered, replacements first, though the hub restarts", async () => {
  const fleet = await running(["eu", "us"], { store: "embedded", failoverAfterMs: 1000 });
  await fleet.propagate(Deployments, slowDeployment("plain", 2), evenly("eu", "us"));
  const reconnect = fleet.members.eu.cutOff();
  await fleet.clock.advance(50_000);
  reconnect();
  while ((await fleet.replicas("web")).eu !== undefined) await fleet.clock.advance(2000);
  expect(await whyOf(fleet, "deployment/web")).toMatch(/eu has been open since .* after 10s/);

  await fleet.stopHub();
  await fleet.startHub();
  expect(await replicasAfter(fleet, 9)).toEqual({ us: 6 });
  const fewestReady = await fleet.lowWaterMark();
  expect(await replicasAfter(fleet, 2)).toEqual({ eu: 3, us: 6 });
  expect(await replicasAfter(fleet, 6)).toEqual({ eu: 3, us: 3 });
  expect(fewestReady()).toBe(8);
  expect(await fleet.replicas("plain")).toEqual({ us: 2 });
  expect(await eventsOf(fleet.hub, "web")).toContain("FailingBack: eu has stayed healthy, so it gets its share back.");
});

test("a member that flaps gets nothing, and one that relapses waits twice as long", async () => {
  const fleet = await running(["eu", "us"]);
  const fewestReady = await fleet.lowWaterMark();
  await drain(fleet, "eu");
  for (let flap = 0; flap < 2; flap++) {
    await cordon(fleet, "eu", false);
    expect(await replicasAfter(fleet, 8)).toEqual({ us: 6 });
    await cordon(fleet, "eu", true);
    await fleet.clock.settle();
  }
  await cordon(fleet, "eu", false);
  expect(await replicasAfter(fleet, 17)).toEqual({ eu: 3, us: 3 });

  await drain(fleet, "eu");
  await cordon(fleet, "eu", false);
  expect(await replicasAfter(fleet, 19)).toEqual({ us: 6 });
  expect(await whyOf(fleet, "deployment/web")).toContain("after 20s, a wait made longer by 1 relapse");
  expect(await replicasAfter(fleet, 8)).toEqual({ eu: 3, us: 3 });
  expect(fewestReady()).toBe(6);
});

test("one member's return gives nothing to another that is unproved, and a policy can opt in afterwards", async () => {
  const fleet = await running(["eu", "us", "ap"]);
  await annotate(fleet, { "flotilla.dev/failback": null });
  await drain(fleet, "eu");
  await drain(fleet, "us");
  await cordon(fleet, "eu", false);
  await annotate(fleet, FAILBACK);
  await fleet.clock.advance(6000);
  await cordon(fleet, "us", false);
  expect(await replicasAfter(fleet, 9)).toEqual({ ap: 6 });
  expect(await replicasAfter(fleet, 8)).toEqual({ eu: 2, us: 2, ap: 2 });

  await expect(annotate(fleet, { "flotilla.dev/failback": "yes" })).rejects.toThrow(
    'supported values: "true", "false"',
  );
  await expect(annotate(fleet, { "flotilla.dev/failback-after-seconds": "1m" })).rejects.toThrow("a whole number");
});

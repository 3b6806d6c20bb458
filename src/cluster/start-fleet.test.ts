import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { scratchDirectory } from "../../test/support/cluster.ts";
import { Clusters } from "../api/fleet/cluster.ts";
import { Deployments } from "../api/types/apps-v1.ts";
import { Namespaces, Pods } from "../api/types/core-v1.ts";
import { loadKubeconfig } from "../client/kubeconfig.ts";
import { isReady } from "../fleet/members/condition.ts";
import { startCluster } from "./start-cluster.ts";
import { startFleet } from "./start-fleet.ts";

test("a fleet restarts on new ports, and a member can be cut off from its hub", async () => {
  const options = {
    dataDir: await scratchDirectory(),
    store: "embedded",
    clock: "virtual",
    members: ["eu"],
    logLevel: "error",
  };
  await (await startFleet(options)).stop();
  await using fleet = await startFleet(options);
  const { connection } = await loadKubeconfig({ kubeconfig: fleet.kubeconfigPath, context: "eu" });
  expect(await readFile(fleet.members.eu.kubeconfigPath, "utf8")).toContain(connection.server);
  expect((await fleet.client.get(Clusters, { name: "eu" })).spec.apiEndpoint).toBe(connection.server);

  const fault = await fleet.faults.cutOffMember("eu");
  await fleet.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } });
  await fleet.clock.advance("45s");
  expect(isReady(await fleet.client.get(Clusters, { name: "eu" }))).toBe(false);
  expect(await fleet.members.eu.client.find(Namespaces, { name: "shop" })).toBeUndefined();
  await fault.end();
  await fleet.clock.advance("45s");
  expect(await fleet.members.eu.client.find(Namespaces, { name: "shop" })).toBeDefined();
});

test("a fork of a fleet has its origin's members and pods, and goes its own way", async () => {
  await using origin = await startFleet({
    members: ["eu", "us"],
    clock: "virtual",
    failoverAfter: "10s",
    logLevel: "error",
  });
  await origin.apply(new URL("../../examples/fleet.yaml", import.meta.url));
  const from = await origin.snapshot();
  await expect(startCluster({ from })).rejects.toThrow("startFleet");

  await using fork = await startFleet({ from, logLevel: "error" });
  const podsIn = async ({ client }) => (await client.list(Pods)).items.map(({ metadata }) => metadata.uid);
  expect(await podsIn(fork.members.us)).toEqual(await podsIn(origin.members.us));
  await fork.faults.cutOffMember("eu");
  await fork.clock.advance("55s");
  const replicasIn = async ({ client }) =>
    (await client.get(Deployments, { namespace: "default", name: "web" })).spec.replicas;
  expect(await replicasIn(fork.members.us)).toBe(5);
  expect(await replicasIn(origin.members.us)).toBeLessThan(5);
});

test.each([
  [{ members: ["eu"], runtime: "containerd" }, /--runtime process/],
  [{ members: ["../eu"] }, /cannot name a member/],
  [{ members: ["eu", "eu"] }, /named twice/],
  [{ from: {} }, /`from` takes what/],
])("%j is refused", async (options, message) => {
  await expect(startFleet(options)).rejects.toThrow(message);
});

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory } from "../../test/support/cluster.ts";
import { Clusters } from "../api/fleet/cluster.ts";
import { Namespaces } from "../api/types/core-v1.ts";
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
  await expect(startCluster(options)).rejects.toThrow("Start it with `flotilla hub`");
  const memberDir = join(options.dataDir, "members", "eu");
  await expect(startFleet({ ...options, dataDir: memberDir })).rejects.toThrow("Start it with `flotilla up`");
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

test.each([
  [{ members: ["eu"], runtime: "containerd" }, /--runtime process/],
  [{ members: ["../eu"] }, /cannot name a member/],
  [{ members: ["eu", "eu"] }, /named twice/],
  [{ from: {} }, /cannot start `from` a snapshot/],
])("%j is refused", async (options, message) => {
  await expect(startFleet(options)).rejects.toThrow(message);
});

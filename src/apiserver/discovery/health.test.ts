import { expect, test, vi } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { ComponentStatuses } from "../../api/types/core-v1.ts";
import { scheduler } from "../../scheduler/scheduler.ts";

test("the health endpoints and ComponentStatuses follow the store, and the components that run", async () => {
  const { client, http, store } = await startTestCluster({ components: [scheduler] });
  const codesOf = (...paths) => Promise.all(paths.map(async (path) => (await http("GET", path)).status));
  const healthy = async () =>
    (await client.list(ComponentStatuses)).items
      .filter(({ conditions }) => conditions[0].status === "True")
      .map(({ metadata }) => metadata.name);

  expect((await http("GET", "/readyz?verbose")).text).toMatch(/\[\+\]etcd ok\n.*readyz check passed\n$/s);
  expect(await codesOf("/readyz/etcd", "/healthz/poststarthook/rbac/bootstrap-roles", "/readyz/no")).toEqual([
    200, 200, 404,
  ]);
  expect(await healthy()).toEqual(["etcd-0", "scheduler"]);

  const failing = vi.spyOn(store, "flush").mockRejectedValue(new Error("the disk has gone"));
  expect(await codesOf("/readyz", "/healthz/etcd", "/livez", "/healthz?exclude=etcd")).toEqual([500, 500, 200, 200]);
  expect((await http("GET", "/readyz", { token: "" })).text).toContain("[-]etcd failed: reason withheld");
  expect(await healthy()).toEqual(["scheduler"]);
  failing.mockRestore();
});

import { expect, onTestFinished, test } from "vitest";
import { replicated } from "../../../test/support/operations.ts";
import { core, rollingUpdate, scale, startCluster, validate, wait, why } from "../index.ts";

test("the operations work through a cluster's client, and take durations as text", async () => {
  const { client, stop } = await startCluster();
  onTestFinished(stop);
  expect(await validate(client, { timeout: "30s" })).toMatchObject({ verdict: "healthy" });
  await client.create(core.ReplicationControllers, replicated("web", 1));
  expect(await scale(client, { target: "rc/web", replicas: 2, wait: true })).toMatchObject({ previousReplicas: 1 });
  const result = await rollingUpdate(client, { name: "web", image: "127.0.0.1:5000/app:2", timeout: "30s" });
  expect(result).toEqual({ outcome: "updated", name: "web", replicas: 2 });
  expect(await wait(client, { target: "rc/web" })).toEqual({ target: "replicationcontroller/web", ready: 2 });
  expect((await why(client, { target: "rc/web" })).findings).toEqual([]);
  await expect(wait(client, { target: "rc/web", settle: "1h", timeout: 1 })).rejects.toThrow("more to settle");
  await expect(wait(client, { target: "rc/web", timeout: "soon" })).rejects.toThrow("is not a duration");
});

test("on a virtual clock, settling and time-outs pass as it is advanced", async () => {
  const { client, clock, stop } = await startCluster({ clock: "virtual" });
  onTestFinished(stop);
  await client.create(core.ReplicationControllers, replicated("web", 1));
  const ended = [];
  void scale(client, { target: "rc/web", replicas: 2, settle: "30s" }).then(() => ended.push("settled"));
  void wait(client, { target: "rc/web", settle: "1h", timeout: "40s" }).catch(({ message }) => ended.push(message));
  await clock.advance("29s");
  expect(ended).toEqual([]);
  await clock.advance("12s");
  expect(ended).toEqual(["settled", expect.stringContaining("Timed out after 40s")]);
});

import { readFileSync, readlinkSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { connectHosts, REGISTRY, startHost } from "./support/host.ts";

test("throwaway hosts share nothing with the machine, and reach each other once connected", async () => {
  const [first, second] = await Promise.all([startHost(), startHost({ name: "node-2", address: "172.30.0.2" })]);
  onTestFinished(async () => void (await Promise.all([first.stop(), second.stop()])));
  for (const namespace of ["net", "mnt", "pid", "cgroup"]) {
    const link = `/proc/self/ns/${namespace}`;
    expect(await first.sh('readlink "$1"', link)).not.toBe(readlinkSync(link));
  }
  expect(readFileSync(`/proc/${first.pid}/cgroup`, "utf8")).toContain("flotilla-test-");
  expect(await first.sh(`curl -fsS ${REGISTRY}/v2/_catalog`)).toContain("busybox");

  const ping = ["busybox", "ping", "-c1", "-W1", second.address];
  expect((await first.run(ping)).code).toBe(1);
  await connectHosts(first, second);
  await expect.poll(async () => (await first.run(ping)).code, { timeout: 20_000 }).toBe(0);
});

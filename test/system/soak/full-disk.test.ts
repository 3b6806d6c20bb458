import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Deployments } from "../../../src/api/types/apps-v1.ts";
import { ConfigMaps } from "../../../src/api/types/core-v1.ts";
import { scratchDirectory } from "../../support/cluster.ts";
import { amount, report, SOAK_TIMEOUT_MS } from "../../support/soak.ts";
import { startCommand } from "../support/command.ts";
import { eventually } from "../support/host.ts";
import { availableReplicas, spawnServer, startServer, webDeployment } from "../support/server.ts";

const DISK_BYTES = 24 * 1024 * 1024;
const DISK_FULL = { code: 500, message: expect.stringMatching(/not stored: no space left on the disk/) };
const options = { timeout: SOAK_TIMEOUT_MS };

/** A small tmpfs in a mount namespace of its own, which lasts as long as the process that holds it. */
async function smallDisk() {
  const directory = await scratchDirectory();
  const script = `mount -t tmpfs -o size=${DISK_BYTES} tmpfs "$1" && echo mounted && exec cat`;
  const { child, done } = startCommand(["unshare", "--mount", "sh", "-c", script, "sh", directory]);
  onTestFinished(() => void child.stdin.end());
  await Promise.race([once(child.stdout, "data"), done.then(({ stderr }) => Promise.reject(new Error(stderr)))]);
  const root = `/proc/${child.pid}/root`;
  const ballast = `${root}${directory}/ballast`;
  return {
    directory,
    inside: { root, through: ["nsenter", "--mount", "--target", String(child.pid)] },
    fill: (spareBytes = 0) => {
      writeFileSync(`${ballast}-spare`, Buffer.alloc(spareBytes));
      expect(() => writeFileSync(ballast, Buffer.alloc(DISK_BYTES + 1))).toThrow(/ENOSPC/);
      rmSync(`${ballast}-spare`);
    },
    makeRoom: () => rmSync(ballast),
  };
}

test("a full disk fails writes clearly and quietly, serves reads, and takes writes again", options, async () => {
  const { rounds, fullMs } = amount({ sample: { rounds: 2, fullMs: 2000 }, full: { rounds: 3, fullMs: 60_000 } });
  const { directory, inside, fill, makeRoom } = await smallDisk();
  const [dataDir, auditLog] = [`${directory}/data`, `${directory}/audit.log`];
  const { client, output, kill, isRunning } = await startServer(dataDir, ["--audit-log", auditLog], inside);
  const acknowledged = [];
  let serial = 0;
  let refused = 0;
  const create = async () => {
    const metadata = { namespace: "default", name: `c${serial++}`, labels: { ours: "" } };
    await client.create(ConfigMaps, { metadata, data: { padding: "x".repeat(20_000) } });
    acknowledged.push(metadata.name);
  };
  const expectAcknowledgedOnly = async (reader) => {
    const { items } = await reader.list(ConfigMaps, { labelSelector: "ours" });
    expect(items.map(({ metadata }) => metadata.name)).toEqual(acknowledged.toSorted());
  };

  for (let round = 1; round <= rounds; round++) {
    const replicas = 20 * round;
    fill(600_000 + 1000 * round);
    // The controllers, the scheduler and the node are at work when the space runs out.
    await client.apply(Deployments, webDeployment({ replicas }), { fieldManager: "test" });
    const untilRefused = async () => {
      for (;;) await create();
    };
    for (const { reason } of await Promise.allSettled(Array.from({ length: 8 }, untilRefused))) {
      expect(reason).toMatchObject(DISK_FULL);
    }
    for (const endMs = performance.now() + fullMs; performance.now() < endMs; await sleep(100)) {
      await Promise.all(Array.from({ length: 20 }, () => expect(create()).rejects.toMatchObject(DISK_FULL)));
      refused += 20;
      await client.get(ConfigMaps, { namespace: "kube-system", name: "extension-apiserver-authentication" });
    }
    await expectAcknowledgedOnly(client);

    makeRoom();
    await create();
    await eventually(async () => expect(await availableReplicas(client)).toBe(replicas), 120_000);
  }
  await eventually(async () => {
    await client.getText("/version?last");
    expect(readFileSync(inside.root + auditLog, "utf8").includes("/version?last")).toBe(true);
  });
  expect(isRunning()).toBe(true);
  await kill();
  await expectAcknowledgedOnly((await startServer(dataDir, [], inside)).client);

  const logLines = output.stderr.split("\n").length;
  report("full disk", { rounds, fullMs, acknowledged: acknowledged.length, refused, logLines });
  expect(logLines, output.stderr).toBeLessThan(rounds * 40);
});

test("a start on a full disk says so, and works once there is room", options, async () => {
  const { directory, inside, fill, makeRoom } = await smallDisk();
  const dataDir = `${directory}/data`;
  // A first start with no room at all, with room for a little, and then a later start.
  for (const [spareBytes, isFirst] of [
    [0, true],
    [24_000, true],
    [0, false],
  ]) {
    if (isFirst) rmSync(inside.root + dataDir, { recursive: true, force: true });
    fill(spareBytes);
    const { code, stderr } = await spawnServer(dataDir, [], inside).done;
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("the disk is full") });
    makeRoom();
    await (await startServer(dataDir, [], inside)).kill("SIGTERM");
  }
});

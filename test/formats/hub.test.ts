import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { StagedRollouts } from "../../src/api/fleet/rollout.ts";
import { Pods } from "../../src/api/types/core-v1.ts";
import { openHub } from "../../src/cluster/hub.ts";
import { VirtualClock } from "../../src/environment/virtual-clock.ts";
import { approveRollout } from "../../src/operations/fleet/rollout.ts";
import { scratchDirectory } from "../support/cluster.ts";
import { RECORDED_FORMATS, recorded, TEST_KEY_FILE } from "./recordings.ts";

const MEMBERS = ["eu", "us"];
const uidsOf = ({ items }) => items.map(({ metadata }) => metadata.uid);

async function unpack(format, name, dataDir) {
  await mkdir(dataDir, { recursive: true });
  await writeFile(join(dataDir, "format"), recorded(format, "hub/format"));
  await writeFile(join(dataDir, "store.mdb"), recorded(format, `hub/${name}.mdb.gz`));
}

async function openRecording(format, clock) {
  const dataDir = await scratchDirectory();
  await unpack(format, "hub", dataDir);
  for (const name of MEMBERS) await unpack(format, name, join(dataDir, "members", name));
  const fleet = await openHub({
    dataDir,
    clock,
    members: MEMBERS,
    store: "embedded",
    encryptionKeyFile: TEST_KEY_FILE,
    runtime: "simulated",
    nodes: 1,
    bind: "127.0.0.1",
    port: 0,
    logLevel: "warn",
  });
  onTestFinished(fleet.stop);
  return fleet;
}

test.each(RECORDED_FORMATS)("a hub of format %s resumes its rollout, and replaces no other pod", async (format) => {
  const clock = new VirtualClock();
  const { hub, members } = await openRecording(format, clock);
  const phase = async () => (await hub.client.list(StagedRollouts)).items[0].status.phase;

  for (let seconds = 0; seconds < 30; seconds++) await clock.advance(1000);
  for (const { name, cluster } of members) {
    const before = JSON.parse(recorded(format, `hub/${name}-pods.json.gz`));
    expect(uidsOf(await cluster.client.list(Pods))).toEqual(uidsOf(before));
  }
  expect(await phase()).toBe("AwaitingApproval");

  await approveRollout(hub.client, { target: "deployment/store" });
  const isComplete = async () => {
    await clock.advance(1000);
    return (await phase()) === "Complete";
  };
  await vi.waitUntil(isComplete, { timeout: 50_000, interval: 1 });
  const { items } = await members[1].cluster.client.list(Pods, { labelSelector: "app=store" });
  expect(items.map(({ spec }) => spec.containers[0].image)).toContain("127.0.0.1:5000/web:2");
});

import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import {
  eventually,
  type Host,
  type Kubectl,
  SANDBOX_IMAGE,
  shellPod,
  startFlotilla,
  startHost,
} from "./support/host.ts";

const QUICK = ["--housekeeping-interval=500ms", "--eviction-pressure-transition-period=3s"];
const IDLE = "sleep 9999";

let host: Host;
beforeAll(async () => {
  host = await startHost();
});
afterAll(() => host.stop());

/** A cluster whose data directory is on a filesystem of its own, of this size. */
async function startOnDisk(sizeMib: number, flags: string[]) {
  const disk = await host.sh(
    'disk=$(mktemp -d -p "$1"); mount -t tmpfs -o "size=$2m" tmpfs "$disk"; echo "$disk"',
    host.dir,
    `${sizeMib}`,
  );
  const cluster = await startFlotilla(host, ["--store=memory", ...QUICK, ...flags], `${disk}/data`);
  onTestFinished(async () => {
    await cluster.stop();
    await host.sh('umount "$1"', disk);
  });
  const usedPercent = async () => Number.parseInt(await host.sh('df --output=pcent "$1" | tail -1', disk), 10);
  /** Adds a file that brings the disk to this level. */
  const fillTo = async (percent: number) => {
    const missingMib = Math.ceil(((percent - (await usedPercent())) * sizeMib) / 100);
    await host.sh('head -c "$2M" /dev/zero >>"$1/ballast"', disk, `${missingMib}`);
  };
  return { ...cluster, usedPercent, fillTo };
}

async function conditionOf(kubectl: Kubectl, type: string) {
  return (await kubectl.get("nodes")).items[0].status.conditions.find((each) => each.type === type).status;
}

test("images are collected from 85% down to 80%, least recently used first, sparing those that are needed", async () => {
  const { kubectl, fillTo, usedPercent } = await startOnDisk(400, [
    "--eviction-hard=",
    "--minimum-image-ttl-duration=1ms",
  ]);
  const names = async () => (await kubectl.get("nodes")).items[0].status.images.flatMap((image) => image.names);
  const start = async (name: string, image: string) => {
    await kubectl.apply(shellPod(name, IDLE, { container: { image, imagePullPolicy: "Always" } }));
    await kubectl.ready(name);
    await eventually(async () => expect(await names()).toContain(image));
  };
  const [moved, stale, recent] = [
    await host.addImage("moved:1", 20),
    await host.addImage("stale:1", 20),
    await host.addImage("recent:1", 20),
  ];
  await start("keeper", moved);
  const keptDigest = (await kubectl.get("pod/keeper")).status.containerStatuses[0].imageID;
  await start("recent", recent);
  await start("stale", stale);
  await kubectl("delete", "pod/stale");
  // The tag now names another image, and the one in use is known by its id alone.
  await start("mover", await host.addImage("moved:1", 1));
  await kubectl("delete", "pod/recent");

  await fillTo(86);
  await eventually(async () => expect(await names()).not.toContain(stale));
  expect(await usedPercent()).toBeLessThanOrEqual(80);
  expect(await names()).toContain(recent);

  await fillTo(97);
  await eventually(async () => expect(await kubectl("get", "events", "-A")).toContain("FreeDiskSpaceFailed"));
  await eventually(async () => expect(await names()).not.toContain(recent));
  expect(await names()).toEqual(expect.arrayContaining([keptDigest, moved, SANDBOX_IMAGE]));
});

test("disk pressure clears dead containers, then evicts the pod that fills the disk, turns others away, and passes", async () => {
  const { kubectl, usedPercent, fillTo } = await startOnDisk(200, [
    "--eviction-hard=nodefs.available<30%",
    "--eviction-pressure-transition-period=8s",
  ]);
  const volume = {
    container: { volumeMounts: [{ name: "scratch", mountPath: "/scratch" }] },
    spec: { volumes: [{ name: "scratch", emptyDir: {} }] },
  };
  await kubectl.apply(shellPod("bystander", IDLE));
  await kubectl.apply(
    shellPod("done", "head -c 80000000 /dev/zero >/fill; echo wrote", { spec: { restartPolicy: "Never" } }),
  );
  await kubectl("wait", "pod/done", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=90s");
  await kubectl.ready("bystander");
  await fillTo(75);
  await eventually(async () => expect(await usedPercent()).toBeLessThan(50));
  expect(await kubectl("logs", "done")).toBe("wrote");

  await kubectl.apply(shellPod("hog", `head -c 110000000 /dev/zero >/scratch/fill; ${IDLE}`, volume));

  await eventually(async () => expect(await conditionOf(kubectl, "DiskPressure")).toBe("True"));
  const { nodeName } = (await kubectl.get("pod/hog")).spec;
  await kubectl.apply(shellPod("late", IDLE, { spec: { nodeName } }));
  for (const [name, message] of [
    ["hog", "low on resource: ephemeral-storage"],
    ["late", "[DiskPressure]"],
  ]) {
    const evicted = { phase: "Failed", reason: "Evicted", message: expect.stringContaining(message) };
    await eventually(async () => expect((await kubectl.get(`pod/${name}`)).status).toMatchObject(evicted));
  }
  await eventually(async () => expect(await conditionOf(kubectl, "DiskPressure")).toBe("False"));
  expect((await kubectl.get("pod/bystander")).status.phase).toBe("Running");
});

test("memory pressure in a limited cgroup evicts the pod that is over its request, not the largest", async () => {
  await host.sh(
    "cd /sys/fs/cgroup; if [ -f memory.max ]; then echo 1200M >memory.max; else echo 1200M >memory/memory.limit_in_bytes; fi",
  );
  const { kubectl } = await startOnDisk(100, ["--eviction-hard=memory.available<450Mi"]);
  // dd holds its block in memory while it waits for a reader that never reads.
  const holding = (mib: number) => `dd if=/dev/zero bs=${mib}M count=1 | ${IDLE}`;
  await kubectl.apply(
    shellPod("reserved", holding(350), { container: { resources: { requests: { memory: "400Mi" } } } }),
  );
  await kubectl.ready("reserved");
  expect(await conditionOf(kubectl, "MemoryPressure")).toBe("False");
  await kubectl.apply(shellPod("greedy", holding(330)));

  await eventually(async () => expect(await conditionOf(kubectl, "MemoryPressure")).toBe("True"));
  const evicted = { reason: "Evicted", message: expect.stringContaining("low on resource: memory") };
  await eventually(async () => expect((await kubectl.get("pod/greedy")).status).toMatchObject(evicted));
  await eventually(async () => expect(await conditionOf(kubectl, "MemoryPressure")).toBe("False"));
  expect((await kubectl.get("pod/reserved")).status.phase).toBe("Running");
});

import { expect, test } from "vitest";
import { chooseVictim, rejectionUnder, shortagesOf, storageOverrun } from "./eviction-plan.ts";
import { bytesToFree, removableImages } from "./image-plan.ts";
import { resolveHousekeeping } from "./settings.ts";

function pod(name, { resources, ...spec } = {}) {
  return { metadata: { name }, spec: { containers: [{ name: "main", resources }], ...spec } };
}

test.each([
  [16, 85, 0],
  [15, 85, 5],
  [12, 85, 8],
  [0, 100, 0],
])("with %i of 100 bytes left and a high threshold of %i, %i are freed", (availableBytes, high, want) => {
  expect(bytesToFree({ capacityBytes: 100, availableBytes }, high, 80)).toBe(want);
});

test("images go least recently used first, and never while needed, pinned or young", () => {
  const image = (id, fields) => ({
    id,
    names: ["same:tag"],
    isPinned: false,
    firstSeenMs: 0,
    lastUsedMs: 0,
    ...fields,
  });
  const images = [
    image("recent", { lastUsedMs: 90 }),
    image("needed"),
    image("pinned", { isPinned: true }),
    image("young", { firstSeenMs: 101 }),
    image("stale", { lastUsedMs: 10 }),
  ];
  expect(removableImages(images, new Set(["needed"]), 100).map(({ id }) => id)).toEqual(["stale", "recent"]);
});

test("thresholds are amounts or shares, and memory is dealt with first", () => {
  const evictionHard = "nodefs.available<10%,nodefs.inodesFree<5%,imagefs.available<1Ki,memory.available<1Ki";
  const levels = new Map([
    ["nodefs.available", { available: 99, capacity: 1000 }],
    ["nodefs.inodesFree", { available: 0, capacity: 0 }],
    ["imagefs.available", { available: 1024, capacity: 5000 }],
    ["memory.available", { available: 1023, capacity: 5000 }],
  ]);
  expect(shortagesOf(resolveHousekeeping({ evictionHard }, true).thresholds, levels)).toEqual([
    { signal: "memory.available", least: 1024, available: 1023 },
    { signal: "nodefs.available", least: 100, available: 99 },
  ]);
});

test.each([
  [{ evictionHard: "memory<1Gi" }, /cannot use "memory<1Gi"/],
  [{ evictionHard: "memory.available<lots" }, /cannot use/],
  [{ evictionHard: "nodefs.available<101%" }, /cannot use/],
  [{ imageGcLowThreshold: 90 }, /is above --image-gc-high-threshold/],
])("%o is refused", (options, message) => {
  expect(() => resolveHousekeeping(options, true)).toThrow(message);
});

test("pods over their requests are evicted first, then by priority and excess, and critical ones never", () => {
  const reserved = { requests: { memory: "1000" } };
  let consumers = [
    { pod: pod("critical", { priority: 2_000_000_000 }), usedBytes: 9000 },
    { pod: pod("within", { resources: reserved, priority: -5 }), usedBytes: 900 },
    { pod: pod("important", { priority: 10 }), usedBytes: 5000 },
    { pod: pod("slightly-over", { resources: reserved }), usedBytes: 1100 },
    { pod: pod("far-over"), usedBytes: 500 },
  ];
  const order = [];
  for (
    let next = chooseVictim(consumers, "memory.available");
    next;
    next = chooseVictim(consumers, "memory.available")
  ) {
    order.push(next.pod.metadata.name);
    consumers = consumers.filter(({ pod }) => !order.includes(pod.metadata.name));
  }
  expect(order).toEqual(["far-over", "slightly-over", "important", "within"]);
});

test.each([
  ["MemoryPressure", {}, false],
  ["MemoryPressure", { resources: { requests: { cpu: "1" } } }, true],
  ["MemoryPressure", { tolerations: [{ operator: "Exists" }] }, true],
  ["DiskPressure", { resources: { requests: { cpu: "1" } } }, false],
  ["DiskPressure", { priority: 2_000_000_000 }, true],
])("under %s, admitting %j is %s", (pressure, spec, isAdmitted) => {
  expect(rejectionUnder([pressure], pod("new", spec)) === undefined).toBe(isAdmitted);
});

test("a pod may fill its storage limits but not pass them", () => {
  const limited = pod("writer", {
    resources: { limits: { "ephemeral-storage": "2Ki" } },
    volumes: [{ name: "scratch", emptyDir: { sizeLimit: "1Ki" } }],
  });
  const usage = (scratch, totalBytes) => ({
    volumes: new Map([["scratch", scratch]]),
    logs: new Map(),
    writableLayers: new Map(),
    totalBytes,
  });
  expect(storageOverrun(limited, usage(1024, 2048))).toBeUndefined();
  expect(storageOverrun(limited, usage(1025, 2048))).toMatch(/EmptyDir volume "scratch"/);
  expect(storageOverrun(limited, usage(1024, 2049))).toMatch(/total limit of containers 2Ki/);
});

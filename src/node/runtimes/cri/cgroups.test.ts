import { expect, test } from "vitest";
import { cgroupSettings } from "./cgroups.ts";

const limited = { cpuRequestMillicores: 1000, cpuLimitMillicores: 1500, memoryLimitBytes: 4096 };

test.each([
  [1, limited, { "cpu.shares": 1024, "cpu.cfs_quota_us": 150_000, "memory.limit_in_bytes": 4096 }],
  [1, {}, { "cpu.shares": 2, "cpu.cfs_quota_us": -1, "memory.limit_in_bytes": -1 }],
  [2, limited, { "cpu.weight": 39, "cpu.max": "150000 100000", "memory.max": 4096 }],
  [2, { cpuLimitMillicores: 1 }, { "cpu.weight": 1, "cpu.max": "1000 100000", "memory.max": "max" }],
])("cgroup v%i expresses %o", (version, resources, want) => {
  const settings = cgroupSettings(resources, version === 2);
  expect(Object.fromEntries(settings.map(({ file, value }) => [file, value]))).toEqual(want);
});

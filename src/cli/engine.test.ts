import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { wantedHeapMb } from "./engine.ts";

const GB = 2 ** 30;
const members = Array.from({ length: 100 }, (_, index) => `m${index}`);

test.each([
  { name: "a small cluster", nodes: 100, memoryGb: 16, want: undefined },
  { name: "5,000 nodes", nodes: 5000, memoryGb: 16, want: 12_288 },
  { name: "100 members", nodes: 1, members, memoryGb: 16, want: 12_288 },
  { name: "a large store", nodes: 0, storedGb: 1, memoryGb: 16, want: 12_288 },
  { name: "a machine with no more to give", nodes: 5000, memoryGb: 2, want: undefined },
])("from a 2 GB heap, $name asks for $want MB", ({ nodes, members, storedGb = 0, memoryGb, want }) => {
  const dataDir = mkdtempSync(join(tmpdir(), "flotilla-"));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  writeFileSync(join(dataDir, "store.mdb"), "");
  truncateSync(join(dataDir, "store.mdb"), storedGb * GB);
  expect(wantedHeapMb({ dataDir, nodes, members }, 2 * GB, memoryGb * GB)).toBe(want);
});

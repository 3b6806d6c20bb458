import { expect, test } from "vitest";
import { plan } from "./eviction.ts";

const taints = [
  { key: "a", effect: "NoExecute" },
  { key: "b", effect: "NoExecute" },
];
const tolerate = (key, tolerationSeconds) => ({ key, operator: "Exists", tolerationSeconds });

test.each([
  ["one taint is not tolerated", [tolerate("a")], "delete"],
  ["both are tolerated for ever", [tolerate("")], undefined],
  ["the shorter tolerance decides", [tolerate("a", 60), tolerate("b", 30)], 30_000],
  ["the first match for a taint counts", [tolerate("", 60), tolerate("b", 1)], 60_000],
  ["the time is up", [tolerate("", 10)], "delete"],
  ["the tolerance is negative", [tolerate("", -1)], "delete"],
])("%s", (_name, tolerations, want) => {
  const pod = { metadata: { name: "web" }, spec: { tolerations } };
  const last = plan({ pod, taints, sinceMs: 0 }, 10_000).at(-1);
  expect(last?.atMs ?? last?.type).toBe(want);
});

import { expect, test } from "vitest";
import {
  cached,
  cachedPod,
  NOW_MS,
  secondsAgo,
  statusIn,
  workload,
  writesOf,
} from "../../../test/support/workloads.ts";
import { ReplicaSets } from "../../api/types/apps-v1.ts";
import { plan } from "./plan.ts";

function planFor(spec, pods, metadata) {
  const manifest = workload("web", spec);
  const set = cached(ReplicaSets, { ...manifest, metadata: { ...manifest.metadata, ...metadata } });
  const owned = Object.entries(pods).map(([name, state]) => cachedPod(set, name, state));
  const observed = { type: ReplicaSets, set, selector: set.spec.selector, pods: { owned, orphans: [] } };
  return plan({ ...observed, relatives: () => owned }, NOW_MS);
}

const cost = (value) => ({ metadata: { annotations: { "controller.kubernetes.io/pod-deletion-cost": value } } });

test.each([
  ["an unscheduled pod before a pending one", { node: null, phase: "Pending" }, { phase: "Pending" }],
  ["a pending pod before a running one", { phase: "Pending" }, { readyFor: null }],
  ["an unready pod before a cheap ready one", { readyFor: null }, cost("-5")],
  ["a cheap pod before a new one", cost("-1"), { readyFor: 1 }],
  ["a new pod before an old one", { readyFor: 100 }, { readyFor: 200 }],
  ["a pod that restarts before a steady one", { status: { containerStatuses: [{ restartCount: 2 }] } }, {}],
])("scaling down takes %s", (_, z, a) => {
  expect(writesOf(planFor({ replicas: 1 }, { a, z }))).toEqual(["delete Pod z"]);
});

test("scaling down thins out a crowded node, but not at the cost of an available pod", () => {
  const pods = { a: { node: "n2", readyFor: 5 }, b: { readyFor: 100 }, c: {} };
  expect(writesOf(planFor({ replicas: 2 }, pods))).toEqual(["delete Pod b"]);
  expect(writesOf(planFor({ replicas: 2, minReadySeconds: 10 }, pods))).toEqual(["delete Pod a"]);
});

test("finished and terminating pods are replaced", () => {
  const pods = { a: {}, b: { phase: "Failed" }, c: { metadata: { deletionTimestamp: secondsAgo(0) } } };
  expect(writesOf(planFor({ replicas: 3 }, pods))).toEqual(["create Pod web-", "create Pod web-"]);
});

test("a set that is being deleted makes no pods", () => {
  expect(writesOf(planFor({ replicas: 3 }, {}, { deletionTimestamp: secondsAgo(0) }))).toEqual([]);
});

test("one plan makes at most 500 pods", () => {
  expect(writesOf(planFor({ replicas: 2_000_000_000 }, {}))).toHaveLength(500);
});

test("pods that keep failing are replaced ever more slowly", () => {
  const failed = { phase: "Failed", metadata: { creationTimestamp: secondsAgo(0) } };
  const afterFailures = (count) => planFor({ replicas: 1 }, { ...Array(count).fill(failed) })[0];
  expect(afterFailures(2).type).toBe("together");
  expect([3, 5, 20].map((count) => afterFailures(count).atMs - NOW_MS)).toEqual([1000, 4000, 60_000]);
});

test("status tells ready from available, and a timer waits for the difference", () => {
  const actions = planFor({ replicas: 3, minReadySeconds: 30 }, { a: {}, b: { readyFor: 10 }, c: { readyFor: null } });
  expect(statusIn(actions)).toMatchObject({
    replicas: 3,
    readyReplicas: 2,
    availableReplicas: 1,
    observedGeneration: 1,
  });
  expect(actions).toContainEqual({ type: "recheck", atMs: NOW_MS + 20_000 });
});

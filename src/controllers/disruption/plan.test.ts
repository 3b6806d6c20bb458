import { expect, test } from "vitest";
import { cached, cachedPod, NOW_MS, named, secondsAgo, statusIn, workload } from "../../../test/support/workloads.ts";
import { PodDisruptionBudgets } from "../../api/types/policy-v1.ts";
import { plan } from "./plan.ts";
import { plan as planStaleTarget } from "./stale-targets.ts";

const owner = workload("web");
const pods = [
  ...["a", "b", "c", "d"].map((name) => cachedPod(owner, name)),
  cachedPod(owner, "sick", { readyFor: null }),
  cachedPod(owner, "leaving", { metadata: { deletionTimestamp: secondsAgo(0) } }),
];

/** Four healthy pods of six, whose owner wants five. */
function statusFor(spec, status) {
  const budget = cached(PodDisruptionBudgets, { metadata: named("web"), spec, status });
  return statusIn(plan({ budget, pods }, 5, NOW_MS));
}

test.each([
  [{ minAvailable: 3 }, 6, 3, 1],
  [{ minAvailable: 5 }, 6, 5, 0],
  [{ minAvailable: "50%" }, 5, 3, 1],
  [{ maxUnavailable: 1 }, 5, 4, 0],
  [{ maxUnavailable: "50%" }, 5, 2, 2],
  [{ maxUnavailable: 9 }, 5, 0, 4],
])("a budget of %j", (spec, expectedPods, desiredHealthy, disruptionsAllowed) => {
  expect(statusFor(spec)).toMatchObject({ currentHealthy: 4, expectedPods, desiredHealthy, disruptionsAllowed });
});

test("an evicted pod is written off until it is deleted, or for two minutes", () => {
  const disruptedPods = { a: secondsAgo(119), b: secondsAgo(120), leaving: secondsAgo(1), gone: secondsAgo(1) };
  const status = statusFor({ minAvailable: 3 }, { disruptedPods });
  expect([status.disruptedPods, status.disruptionsAllowed]).toEqual([{ a: secondsAgo(119) }, 0]);
});

test.each([
  [119, "EvictionByEvictionAPI", ["recheck"]],
  [120, "EvictionByEvictionAPI", ["update"]],
  [120, "TerminationByKubelet", []],
])("a DisruptionTarget mark of %i seconds from %s", (seconds, reason, want) => {
  const conditions = [{ type: "DisruptionTarget", status: "True", reason, lastTransitionTime: secondsAgo(seconds) }];
  expect(planStaleTarget(cachedPod(owner, "a", { status: { conditions } }), NOW_MS).map(({ type }) => type)).toEqual(
    want,
  );
});

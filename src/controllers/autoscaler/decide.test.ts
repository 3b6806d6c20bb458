import { expect, test } from "vitest";
import { cachedPod, conditionsOf, NOW_MS, secondsAgo, workload } from "../../../test/support/workloads.ts";
import { decideByMetrics, decideByRange } from "./decide.ts";
import { fromTotal } from "./proposals.ts";
import { estimateFromPods, requestOf } from "./replica-count.ts";

const owner = workload("web", {}, { container: { resources: { requests: { cpu: "100m" } } } });
const started = (seconds) => ({ status: { startTime: secondsAgo(seconds) } });
const tolerance = { up: 0.1, down: 0.1 };

/** Each entry is a pod's millicores (null if unmeasured), or that and the pod's state. The goal is 50%. */
function estimate(entries, situation = {}) {
  const described = entries.map((entry) => [entry].flat());
  const pods = described.map(([, state], n) => cachedPod(owner, `p${n}`, { ...started(1000), ...state }));
  const measured = described.flatMap(([millis], n) =>
    millis === null ? [] : [[`p${n}`, { millis, sinceMs: NOW_MS - 15_000 }]],
  );
  const goal = { type: "utilization", percent: 50, requestOf: (pod) => requestOf(pod, "cpu") };
  const whole = { replicas: pods.length, pods, tolerance, nowMs: NOW_MS, ...situation };
  return estimateFromPods(new Map(measured), goal, true, whole).replicas;
}

test.each([
  ["scales in proportion", [100, 50], 3],
  ["scales down", [10, 10, 10, 10], 1],
  ["holds within the tolerance", [55, 55], 2],
  ["moves beyond it", [56, 56], 3],
  ["takes unmeasured pods as idle on the way up", [90, null], 2],
  ["still rises if that is not enough", [200, null], 4],
  ["takes them as busy on the way down", [10, 10, 10, null], 3],
  ["does not let them reverse the direction", [40, null], 2],
  ["takes pending pods as idle on the way up", [90, [null, { phase: "Pending" }]], 2],
  ["leaves them out on the way down", [20, 20, [null, { phase: "Pending" }]], 1],
  [
    "ignores failed and terminating pods",
    [100, [900, { phase: "Failed" }], [900, { metadata: { deletionTimestamp: "x" } }]],
    2,
  ],
  ["ignores the CPU of a pod that has only just become ready", [90, [900, { ...started(20), readyFor: 5 }]], 2],
  ["counts a pod that was ready once and is overloaded now", [100, [200, { readyFor: null }]], 6],
])("the estimate %s", (_, entries, want) => {
  expect(estimate(entries)).toBe(want);
});

test("the tolerance can be narrowed", () => {
  expect(estimate([52, 52], { tolerance: { up: 0.01, down: 0.1 } })).toBe(3);
});

test("a share needs a request, and an estimate needs a sample", () => {
  expect(() => requestOf(cachedPod(owner, "a"), "memory")).toThrow(
    "missing request for memory in container main of Pod a",
  );
  expect(() => estimate([null])).toThrow("did not receive metrics");
});

test.each([
  [{ type: "Value", value: "10" }, 30_000, 6],
  [{ type: "Value", value: "10" }, 10_500, 3],
  [{ type: "AverageValue", averageValue: "10" }, 71_000, 8],
  [{ type: "AverageValue", averageValue: "10" }, 32_000, 3],
])("a target of %j and a total of %i thousandths, with 2 of 3 pods ready", (target, millis, want) => {
  const pods = [cachedPod(owner, "a"), cachedPod(owner, "b"), cachedPod(owner, "c", { readyFor: null })];
  expect(fromTotal(millis, target, { replicas: 3, existingReplicas: 3, pods, tolerance }).replicas).toBe(want);
});

const entries = (byAge = {}) =>
  Object.entries(byAge).map(([seconds, replicas]) => ({ atMs: NOW_MS - seconds * 1000, replicas }));
const FAILED = { type: "failure", reason: "FailedGetPodsMetric", message: "no data" };

/** From 10 replicas, within 2 to 50. `recommended` and `changed` are by age in seconds. */
function decide(proposed, { behavior, recommended, changed, maxReplicas = 50 }) {
  const proposals = proposed.map((each) => (each === FAILED ? each : { type: "count", replicas: each, label: "cpu" }));
  const memory = { recommendations: entries(recommended), changes: entries(changed) };
  return decideByMetrics({ minReplicas: 2, maxReplicas, behavior }, 10, proposals, memory, NOW_MS);
}

const policies = [
  { type: "Pods", value: 2, periodSeconds: 60 },
  { type: "Percent", value: 50, periodSeconds: 60 },
];

test.each([
  ["follows the highest metric", [12, 15], {}, 15, "ValidMetricFound"],
  ["rises despite an unreadable metric", [FAILED, 15], {}, 15, "ValidMetricFound"],
  ["does not fall with one", [FAILED, 5], {}, 10, "FailedGetPodsMetric"],
  ["at most doubles by default", [40], {}, 20, "ScaleUpLimit"],
  ["stops at the maximum", [40], { maxReplicas: 12 }, 12, "TooManyReplicas"],
  ["stops at the minimum", [0], {}, 2, "TooFewReplicas"],
  [
    "falls only to the highest of the last five minutes",
    [3],
    { recommended: { 300: 10, 299: 7 } },
    7,
    "ScaleDownStabilized",
  ],
  ["never rises on an old recommendation", [3], { recommended: { 15: 30 } }, 10, "ScaleDownStabilized"],
  [
    "can wait before rising",
    [20],
    { behavior: { scaleUp: { stabilizationWindowSeconds: 60 } }, recommended: { 30: 12 } },
    12,
    "ScaleUpStabilized",
  ],
  ["takes the most generous policy", [40], { behavior: { scaleUp: { policies } } }, 15, "ScaleUpLimit"],
  ["or the least", [40], { behavior: { scaleUp: { policies, selectPolicy: "Min" } } }, 12, "ScaleUpLimit"],
  [
    "counts what it did earlier in the period",
    [40],
    { behavior: { scaleUp: { policies } }, changed: { 30: 2, 60: 4 } },
    12,
    "ScaleUpLimit",
  ],
  ["limits a fall", [2], { behavior: { scaleDown: { policies } }, changed: { 30: -2 } }, 6, "ScaleDownLimit"],
  ["can be forbidden to fall", [2], { behavior: { scaleDown: { selectPolicy: "Disabled" } } }, 10, "ScaleDownLimit"],
])("the autoscaler %s", (_, proposed, options, replicas, reason) => {
  const decision = decide(proposed, options);
  expect(decision.replicas).toBe(replicas);
  expect(decision.conditions.map((condition) => condition.reason)).toContain(reason);
});

test("a target outside its range is brought in without metrics, and one at zero is left alone", () => {
  const spec = { minReplicas: 2, maxReplicas: 5 };
  expect([0, 1, 3, 9].map((current) => decideByRange(spec, current)?.replicas)).toEqual([0, 2, undefined, 5]);
  expect(conditionsOf({ status: decideByRange(spec, 0) })).toEqual({ ScalingActive: "False ScalingDisabled" });
});

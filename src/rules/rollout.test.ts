import fc from "fast-check";
import { expect, test } from "vitest";
import { parseIntOrPercent, rolloutBounds, rolloutStep, sum } from "./rollout.ts";

test.each([
  [10, "25%", "25%", { maxSurge: 3, maxUnavailable: 2 }],
  [1, "25%", "25%", { maxSurge: 1, maxUnavailable: 0 }],
  [3, 0, "10%", { maxSurge: 0, maxUnavailable: 1 }],
  [2, 1, 5, { maxSurge: 1, maxUnavailable: 2 }],
  [0, "25%", "25%", { maxSurge: 0, maxUnavailable: 0 }],
])("bounds for %i replicas with surge %s and unavailable %s", (desired, maxSurge, maxUnavailable, want) => {
  expect(rolloutBounds(desired, { maxSurge, maxUnavailable })).toEqual(want);
});

test("reads counts and percentages, and nothing else", () => {
  expect(["3", "25%", "-1", "1.5", "%", ""].map(parseIntOrPercent)).toEqual([3, "25%", ...Array(4).fill(undefined)]);
});

const size = ([replicas, available, existing]) => ({ replicas, available, existing });

test.each([
  ["starts with both allowances", [0, 0], [[10, 10]], [3, 8]],
  ["waits for old pods to go before using their room", [3, 0], [[8, 8, 10]], [3, 8]],
  ["uses the room once they have gone", [3, 0], [[8, 8]], [5, 8]],
  ["trades one old pod for each available new one", [5, 2], [[8, 8]], [5, 6]],
  ["does not trust an availability from before a scale-down", [5, 0], [[8, 10]], [5, 8]],
  [
    "drops a broken version before a serving one",
    [0, 0],
    [
      [8, 8],
      [5, 0],
    ],
    [0, 8, 0],
  ],
  ["shrinks a new set that is too large", [12, 12], [[0, 0]], [10, 0]],
])("a step %s", (_, newSet, oldSets, want) => {
  const bounds = { maxSurge: 3, maxUnavailable: 2 };
  const step = rolloutStep({ desired: 10, bounds, newSet: size(newSet), oldSets: oldSets.map(size) });
  expect([step.newReplicas, ...step.oldReplicas]).toEqual(want);
});

test("steps stay within the bounds and reach the end, whatever the sizes", () => {
  const limit = fc.oneof(
    fc.nat(6),
    fc.nat(100).map((percent) => `${percent}%`),
  );
  const sizes = fc.array(fc.nat(15), { minLength: 1, maxLength: 3 });
  const property = fc.property(sizes, limit, limit, (initial, maxSurge, maxUnavailable) => {
    const desired = sum(initial);
    const bounds = rolloutBounds(desired, { maxSurge, maxUnavailable });
    let state = { newReplicas: 0, oldReplicas: initial };
    for (let steps = 0; steps <= 2 * desired; steps++) {
      const available = state.newReplicas;
      const oldSets = state.oldReplicas.map((replicas) => size([replicas, replicas]));
      state = rolloutStep({ desired, bounds, newSet: size([available, available]), oldSets });
      expect(state.newReplicas + sum(oldSets.map((set) => set.replicas))).toBeLessThanOrEqual(
        desired + bounds.maxSurge,
      );
      expect(available + sum(state.oldReplicas)).toBeGreaterThanOrEqual(desired - bounds.maxUnavailable);
    }
    expect([state.newReplicas, sum(state.oldReplicas)]).toEqual([desired, 0]);
  });
  fc.assert(property, { seed: 1 });
});

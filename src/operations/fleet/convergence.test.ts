import { expect, test } from "vitest";
import { fleetHoldup } from "./convergence.ts";

const counters = (count) => ({
  replicas: count,
  updatedReplicas: count,
  readyReplicas: count,
  availableReplicas: count,
});
const report = (clusterName, count, { status, ...rest } = {}) => ({
  clusterName,
  applied: true,
  health: "Healthy",
  status: { ...counters(count), resourceTemplateGeneration: 2, ...status },
  ...rest,
});

function override(path) {
  const overriders = { plaintext: [{ path, operator: "replace", value: 1 }] };
  return {
    kind: "OverridePolicy",
    metadata: { name: "o" },
    spec: { targetCluster: { clusterNames: ["us"] }, overriders },
  };
}

/** Five replicas as eu 3 and us 2, where eu is always up to date. */
function look({ others = [report("us", 2)], total = 5, replicas = 5, overrides = [], condition, annotations }) {
  const template = {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { namespace: "shop", name: "web", generation: 2 },
    spec: { replicas },
    status: { ...counters(total), observedGeneration: 2 },
  };
  const binding = {
    metadata: { generation: 4, annotations },
    spec: {
      placement: {},
      replicas: 5,
      clusters: [
        { name: "eu", replicas: 3 },
        { name: "us", replicas: 2 },
      ],
    },
    status: {
      schedulerObservedGeneration: 4,
      conditions: [{ type: "Scheduled", status: "True", ...condition }],
      aggregatedStatus: [report("eu", 3), ...others],
    },
  };
  const clusters = ["eu", "us"].map((name) => ({ metadata: { name }, spec: {} }));
  const holdup = fleetHoldup({ template, binding, clusters, overrides });
  return holdup && [holdup.summary, ...holdup.details()].join("\n");
}

test("nothing holds up a fleet that matches its template, overrides included", () => {
  expect(look({})).toBeUndefined();
  const overrides = [override("/spec/replicas")];
  expect(look({ overrides, others: [report("us", 1)], total: 4 })).toBeUndefined();
});

test.each([
  [{ others: [] }, "us: its copy is not applied"],
  [
    { others: [report("us", 2, { applied: false, appliedMessage: "conflict" })] },
    "us: its copy is not applied: conflict",
  ],
  [{ others: [report("us", 2, { health: "Unknown" })] }, "us: it has not reported"],
  [{ others: [report("us", 2, { status: { resourceTemplateGeneration: 1 } })] }, "generation 1 of the template, not 2"],
  [{ others: [report("us", 1)], total: 4 }, "eu: up to date\nus: 1 of 2 replicas ready"],
  [{ others: [report("us", 3)], total: 6 }, "with 1 too many"],
  [{ others: [report("us", 2), report("ap", 1)], total: 6 }, "ap: its copy has yet to be removed"],
  [{ total: 4 }, "replicas 4 on the hub, but 5 in its members"],
  [{ annotations: { "flotilla.dev/template-digest": "older" } }, "until a propagation policy claims it again"],
  [{ others: [], overrides: [override("/spec/missing/field")] }, "us: OverridePolicy o cannot be applied"],
  [{ replicas: 15 }, "not scheduled yet"],
  [{ condition: { status: "False", reason: "NoClusterFit" } }, "is not scheduled: NoClusterFit"],
])("a difference is named: %#", (state, words) => {
  expect(look(state)).toContain(words);
});

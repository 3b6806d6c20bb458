import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { planPlacement } from "../../cluster/index.ts";
import { splitByWeight } from "./apportion.ts";

// The FNV-1a hash of "a" is even, and that of "b" is odd.
const [EVEN, ODD] = ["a", "b"];
const CORDON = { key: "cluster.karmada.io/unschedulable", effect: "NoSchedule" };
const DYNAMIC = { replicaScheduling: { weightPreference: { dynamicWeight: "AvailableReplicas" } } };
const AGGREGATED = { replicaScheduling: { replicaDivisionPreference: "Aggregated" } };
const EQUAL = { replicaScheduling: {} };
const FLEET = [
  { name: "ap", provider: "p1", region: "asia", zones: ["z1"], labels: { tier: "edge" }, free: { cpu: 8 } },
  { name: "eu", provider: "p1", region: "west", zones: ["z2"], labels: { tier: "core" }, free: { cpu: 16 } },
  { name: "us", provider: "p2", region: "west", zones: ["z2", "z3"], labels: { tier: "core" }, free: { cpu: 24 } },
];

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
const on = (...clusterNames) => ({ clusterNames });
const weighted = (weights) => ({
  replicaScheduling: {
    weightPreference: {
      staticWeightList: Object.entries(weights).map(([name, weight]) => ({ targetCluster: on(name), weight })),
    },
  },
});
const spread = (...spreadConstraints) => ({ spreadConstraints });
const changed = (changes) => ({ clusters: FLEET.map((cluster) => ({ ...cluster, ...changes[cluster.name] })) });
const plan = (placement, replicas, more) =>
  planPlacement({ uid: EVEN, clusters: FLEET, requests: { cpu: "1" }, placement, replicas, ...more });

const cordoned = changed({ eu: { taints: [CORDON] } });
const thirds = { previous: { ap: 2, eu: 2, us: 2 } };
const backup = {
  ...DYNAMIC,
  clusterAffinities: [
    { affinityName: "near", ...on("ap") },
    { affinityName: "far", ...on("eu") },
  ],
};
const overflow = {
  ...DYNAMIC,
  clusterAffinities: [
    { affinityName: "own", ...on("ap"), overflowAffinities: [{ affinityName: "rented", ...on("us") }] },
  ],
};
const notInZ3 = { fieldSelector: { matchExpressions: [{ key: "zone", operator: "NotIn", values: ["z3"] }] } };

// biome-ignore format: a table
test.each([
  ["duplicates whatever the room", {}, 50, {}, { ap: 50, eu: 50, us: 50 }],
  ["sends a kind without replicas to every cluster", weighted({ ap: 1 }), undefined, {}, { ap: 0, eu: 0, us: 0 }],
  ["matches any of a cluster's zones", { clusterAffinity: notInZ3 }, 1, {}, { ap: 1, eu: 1 }],
  ["gives a tie to the first name for an even uid", EQUAL, 4, {}, { ap: 2, eu: 1, us: 1 }],
  ["gives a tie to the last name for an odd uid", EQUAL, 4, { uid: ODD }, { ap: 1, eu: 1, us: 2 }],
  ["weighs all alike when no rule matches", weighted({ mars: 5 }), 3, {}, { ap: 1, eu: 1, us: 1 }],
  ["follows room", DYNAMIC, 12, {}, { ap: 2, eu: 4, us: 6 }],
  ["divides only the increase", DYNAMIC, 11, { previous: { ap: 5 } }, { ap: 6, eu: 2, us: 3 }],
  ["shrinks in proportion", DYNAMIC, 4, { previous: { ap: 6, us: 2 } }, { ap: 3, us: 1 }],
  ["counts held replicas as room in a rebalance", DYNAMIC, 7, { previous: { ap: 8 }, trigger: "rebalance" }, { ap: 2, eu: 2, us: 3 }],
  ["packs into the roomiest", AGGREGATED, 30, {}, { eu: 12, us: 18 }],
  ["packs onto a holder first", AGGREGATED, 6, { previous: { ap: 2 } }, { ap: 6 }],
  ["leaves divided replicas when a cluster appears", EQUAL, 6, { previous: { ap: 6 }, trigger: "cluster-change" }, { ap: 6 }],
  ["keeps copies at zero", DYNAMIC, 0, { previous: { eu: 3 } }, { eu: 0 }],
  ["sends growth past a cordon", EQUAL, 12, { ...cordoned, ...thirds }, { ap: 5, eu: 2, us: 5 }],
  ["takes nothing from a cordoned holder to grow others", EQUAL, 9, { ...cordoned, previous: { eu: 7 } }, { ap: 1, eu: 7, us: 1 }],
  ["shrinks a cordoned holder with the rest", EQUAL, 3, { ...cordoned, ...thirds }, { ap: 1, eu: 1, us: 1 }],
  ["does not grow a cordoned duplicate", {}, 5, { ...cordoned, ...thirds }, { ap: 5, eu: 2, us: 5 }],
  ["grows through a tolerated cordon", { ...EQUAL, clusterTolerations: [{ operator: "Exists" }] }, 9, cordoned, { ap: 3, eu: 3, us: 3 }],
  ["leaves a holder that evicts", EQUAL, 6, { ...changed({ eu: { taints: [{ key: "x", effect: "NoExecute" }] } }), ...thirds }, { ap: 3, us: 3 }],
  ["falls back to the next group", backup, 9, {}, { eu: 9 }],
  ["stays with the group in use", backup, 2, { previous: { eu: 9 }, affinityName: "far" }, { eu: 2 }],
  ["returns to the first group in a rebalance", backup, 2, { previous: { eu: 2 }, affinityName: "far", trigger: "rebalance" }, { ap: 2 }],
  ["overflows only the excess", overflow, 11, {}, { ap: 8, us: 3 }],
  ["empties the overflow first", overflow, 9, { previous: { ap: 8, us: 3 } }, { ap: 8, us: 1 }],
  ["spreads static weights", { ...EQUAL, ...spread({ maxGroups: 2 }) }, 6, {}, { eu: 3, us: 3 }],
  ["swaps a full holder for a roomy cluster", { ...DYNAMIC, ...spread({ maxGroups: 1 }) }, 20, { previous: { ap: 2 } }, { us: 20 }],
  ["takes the top cluster of each region", spread({ spreadByField: "region", minGroups: 2 }, { maxGroups: 2 }), 1, {}, { ap: 1, us: 1 }],
  ["passes over a provider with too few clusters", spread({ spreadByField: "provider", maxGroups: 1 }, { minGroups: 2 }), 1, {}, { ap: 1, eu: 1 }],
  ["counts each zone that a cluster spans", spread({ spreadByField: "zone", minGroups: 3 }, { maxGroups: 2 }), 1, {}, { ap: 1, us: 1 }],
  ["puts a replica under each value of a label", { ...AGGREGATED, ...spread({ spreadByLabel: "tier", minGroups: 2 }) }, 2, {}, { ap: 1, us: 1 }],
  ["holds a division to its bounds", EQUAL, 12, { bounds: '{"eu": {"min": 7}, "*": {"max": 3}}' }, { ap: 3, eu: 7, us: 2 }],
  ["holds duplicates to their bounds", {}, 5, { bounds: { ap: { max: 0 }, eu: { max: 2 } } }, { eu: 2, us: 5 }],
  ["lets a minimum go at zero", EQUAL, 0, { bounds: { "*": { min: 2 } }, ...thirds }, { ap: 0, eu: 0, us: 0 }],
])("%s", (_, placement, replicas, more, clusters) => {
  const result = plan(placement, replicas, more);
  expect(result.clusters).toEqual(clusters);
  expect(result.reason).toBe("Success");
});

// biome-ignore format: a table
test.each([
  [{ clusterAffinity: on("mars") }, {}, "NoClusterFit", "0/3 clusters are available"],
  [{ ...DYNAMIC, clusterAffinity: on("ap") }, {}, "Unschedulable", "can take 10 of 20 replicas"],
  [EQUAL, { bounds: { "*": { max: 5 } } }, "Unschedulable", "can take 15 of 20 replicas"],
  [EQUAL, { bounds: { "*": { min: 7 } } }, "Unschedulable", "at least 21 replicas"],
  [spread({ spreadByField: "region", minGroups: 3 }, {}), {}, "SchedulerError", "needs 3 values of region"],
])("a refusal keeps the previous assignment: %#", (placement, more, reason, words) => {
  const result = plan(placement, 20, { ...thirds, ...more });
  expect(result).toMatchObject({ scheduled: false, reason, clusters: thirds.previous });
  expect(result.message).toContain(words);
});

test("keeps other copies while the only duplicate that is wanted cannot grow to the count", () => {
  const narrowed = (replicas) => plan({ clusterAffinity: on("eu") }, replicas, { ...cordoned, ...thirds });
  expect(narrowed(6)).toMatchObject({ reason: "Unschedulable", clusters: thirds.previous });
  expect(narrowed(2).clusters).toEqual({ eu: 2 });
});

test("says why each cluster gets nothing", () => {
  expect(plan({ clusterAffinity: { exclude: ["ap"] } }, 1, cordoned).excluded).toEqual({
    ap: "the policy excludes it by name",
    eu: "it is cordoned (taint cluster.karmada.io/unschedulable:NoSchedule)",
  });
  expect(plan(backup, 9).excluded.ap).toBe('its group "near" failed: the clusters can take 8 of 9 replicas: ap 8');
});

test.each([
  [{ uid: undefined }, "uid: Required value"],
  [{ clusters: undefined }, "clusters must be a list"],
  [{ replicas: -1 }, "replicas: Invalid value"],
  [{ replicas: 1.5 }, "replicas"],
  [{ requests: { cpu: "lots" } }, "requests"],
  [{ placement: { clusterAffinty: {} } }, "unknown field placement.clusterAffinty"],
  [{ placement: weighted({ ap: 0 }) }, "weight: Invalid value"],
  [{ bounds: { eu: { min: 3, max: 2 } } }, 'is above its "max"'],
])("refuses bad input: %j", (fault, words) => {
  expect(() => plan({}, 1, fault)).toThrow(words);
});

describe("for any input", () => {
  const settings = { seed: 5, numRuns: 300 };

  test("a large split is the same as dealing one by one", () => {
    const share = fc.record({
      weight: fc.integer({ min: 1, max: 9 }),
      min: fc.nat(50),
      max: fc.integer({ min: 50, max: 900 }),
    });
    const property = fc.property(
      fc.array(share, { minLength: 1, maxLength: 5 }),
      fc.integer({ min: 257, max: 1500 }),
      (drawn, count) => {
        const shares = drawn.map((each, index) => ({ ...each, name: `c${index}`, given: each.min }));
        const quotient = ({ weight, given }) => weight / (2 * given + 1);
        for (let left = count - total(shares.map(({ min }) => min)); left > 0; left--) {
          const open = shares.filter(({ given, max }) => given < max);
          const [next] = open.sort((a, b) => quotient(b) - quotient(a) || a.given - b.given);
          if (next) next.given++;
        }
        expect([...splitByWeight(count, shares, EVEN).values()]).toEqual(shares.map(({ given }) => given));
      },
    );
    fc.assert(property, settings);
    expect([
      ...splitByWeight(
        2 ** 31 - 2,
        [
          { name: "a", weight: 1 },
          { name: "b", weight: 2 },
        ],
        EVEN,
      ).values(),
    ]).toEqual([715827882, 1431655764]);
  });

  test("a division places all the replicas within every limit, whatever the order, or changes nothing", () => {
    const member = fc.record({
      room: fc.nat(20),
      held: fc.nat(5),
      isCordoned: fc.boolean(),
      min: fc.nat(2),
      span: fc.nat(25),
      zone: fc.nat(2),
    });
    const strategy = fc.constantFrom(EQUAL, DYNAMIC, AGGREGATED, weighted({ c0: 3, c1: 1 }));
    const spreading = fc.constantFrom(
      {},
      spread({ maxGroups: 2 }),
      spread({ spreadByField: "zone", minGroups: 2 }, { maxGroups: 3 }),
    );
    const trigger = fc.constantFrom("scale", "rebalance");
    let scheduled = 0;
    const property = fc.property(
      fc.array(member, { maxLength: 6 }),
      strategy,
      spreading,
      fc.nat(25),
      trigger,
      (drawn, how, where, replicas, why) => {
        const members = drawn.map((each, index) => ({ ...each, name: `c${index}` }));
        const clusters = members.map(({ name, room, isCordoned, zone }) => ({
          name,
          zones: [`z${zone}`],
          free: { cpu: room },
          taints: isCordoned ? [CORDON] : [],
        }));
        const previous = Object.fromEntries(
          members.filter(({ held }) => held > 0).map(({ name, held }) => [name, held]),
        );
        const bounds = Object.fromEntries(members.map(({ name, min, span }) => [name, { min, max: min + span }]));
        const run = (list) => plan({ ...how, ...where }, replicas, { clusters: list, previous, bounds, trigger: why });
        const result = run(clusters);

        expect(run([...clusters].reverse()).clusters).toEqual(result.clusters);
        expect(Object.keys({ ...result.clusters, ...result.excluded })).toHaveLength(members.length);
        if (!result.scheduled) return void expect(result.clusters).toEqual(previous);
        scheduled++;
        expect(total(result.clusters)).toBe(replicas);
        const used = members.filter(({ name }) => result.clusters[name] > 0);
        expect(used.length).toBeLessThanOrEqual(where.spreadConstraints?.at(-1).maxGroups ?? 6);
        for (const { name, room, held, isCordoned, min, span } of used) {
          const fitting = how === DYNAMIC || how === AGGREGATED ? held + room : replicas;
          expect(result.clusters[name]).toBeLessThanOrEqual(
            Math.min(min + span, fitting, isCordoned ? held : replicas),
          );
          expect(result.clusters[name]).toBeGreaterThanOrEqual(isCordoned ? Math.min(min, held) : min);
        }
      },
    );
    fc.assert(property, settings);
    expect(scheduled).toBeGreaterThan(50);
  });
});

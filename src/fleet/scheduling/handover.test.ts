import { expect, test } from "vitest";
import { beginHandover, releaseReplicas, takersOnNarrowing } from "./handover.ts";
import { NO_HANDOVER } from "./holdings.ts";

const counts = (byMember) => new Map(Object.entries(byMember));

const cases = [
  { name: "a plain scale-down keeps nothing", before: { eu: 2, us: 2 }, after: { eu: 1, us: 1 }, ready: {}, kept: {} },
  {
    name: "a giver keeps what the taker lacks",
    before: { eu: 5, us: 1 },
    after: { eu: 1, us: 5 },
    ready: { eu: 5, us: 3 },
    kept: { eu: 3 },
  },
  {
    name: "a giver lets go once the taker is ready",
    before: { eu: 6 },
    after: { us: 6 },
    ready: { eu: 6, us: 6 },
    kept: {},
  },
  {
    name: "the shrinking part of a move does not wait",
    before: { eu: 6 },
    after: { us: 2 },
    ready: { eu: 6 },
    kept: { eu: 2 },
  },
  {
    name: "replicas that serve go last",
    before: { eu: 3, us: 3 },
    after: { ap: 6 },
    ready: { us: 3, ap: 3 },
    kept: { us: 3 },
  },
];

test.each(cases)("$name", ({ before, after, ready, kept }) => {
  const readyIn = (name) => ready[name] ?? 0;
  const readiness = { serving: readyIn, replacing: readyIn, isHealthy: () => false };
  const handover = beginHandover(counts(before), counts(after), NO_HANDOVER);
  expect(Object.fromEntries(releaseReplicas(handover, counts(after), readiness).from)).toEqual(kept);
});

test.each([
  { name: "waits for one that is not ready", ready: { eu: 2 }, takers: ["ap", "us"] },
  { name: "does not wait once enough replicas serve elsewhere", ready: { eu: 2, us: 2 }, takers: [] },
  { name: "does not wait if it serves nobody itself", ready: {}, takers: [] },
])("a member that is dropped $name", ({ ready, takers }) => {
  expect(takersOnNarrowing(["eu"], counts({ ap: 2, us: 2 }), 2, { serving: (name) => ready[name] ?? 0 })).toEqual(
    takers,
  );
});

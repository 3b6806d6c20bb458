import { expect, test } from "vitest";
import { cached, cachedPod, NOW_MS, secondsAgo, stepsOf, workload, writesOf } from "../../../test/support/workloads.ts";
import { StatefulSets } from "../../api/types/apps-v1.ts";
import { orderedStep, parallelStep } from "./steps.ts";

const revision = (name) => ({ labels: { "controller-revision-hash": name } });
const STATES = {
  up: { metadata: revision("new") },
  old: { metadata: revision("old") },
  fresh: { metadata: revision("new"), readyFor: 1 },
  sick: { metadata: revision("new"), readyFor: null },
  broken: { metadata: revision("old"), readyFor: null },
  failed: { metadata: revision("new"), phase: "Failed" },
  leaving: { metadata: { ...revision("new"), deletionTimestamp: secondsAgo(0) } },
};

/** `states` names the state of each ordinal from 0, or `-` for no pod. */
function membersOf(spec, states, findClaim = () => undefined) {
  const set = cached(StatefulSets, workload("db", { replicas: 3, ...spec }));
  const present = [...states.split(" ").entries()].filter(([, state]) => state !== "-");
  const pods = new Map(present.map(([ordinal, state]) => [ordinal, cachedPod(set, `db-${ordinal}`, STATES[state])]));
  const [current, updated] = ["old", "new"].map((name) => ({ name, template: set.spec.template }));
  return { set, pods, findClaim, current, updated, nowMs: NOW_MS };
}

const partition = (at) => ({ updateStrategy: { rollingUpdate: { partition: at } } });
const claims = { volumeClaimTemplates: [{ metadata: { name: "data" }, spec: {} }] };

test.each([
  ["starts with the first", {}, "-", ["create Pod db-0"]],
  ["fills a gap first", {}, "up - up", ["create Pod db-1"]],
  ["waits for readiness", {}, "sick", []],
  ["waits for availability", { minReadySeconds: 5 }, "fresh", []],
  ["waits for a terminating pod", {}, "up leaving", []],
  ["replaces a failed pod", {}, "up failed up", ["delete Pod db-1"]],
  ["makes a claim before its pod", claims, "up", ["create PersistentVolumeClaim data-db-1", "create Pod db-1"]],
  ["starts at its first ordinal", { ordinals: { start: 5 } }, "up", ["create Pod db-5"]],
  ["shrinks from the top", { replicas: 1 }, "up up up", ["delete Pod db-2"]],
  ["shrinks one at a time", { replicas: 1 }, "up up leaving", []],
  ["does not shrink while a kept pod is sick", { replicas: 1 }, "sick up", []],
  ["lets the only sick pod go", { replicas: 1 }, "up up sick", ["delete Pod db-2"]],
  ["does not shrink with two sick pods", { replicas: 1 }, "up sick sick", []],
  ["updates from the top", {}, "old old up", ["delete Pod db-1"]],
  ["stops at the partition", partition(2), "old old up", []],
  ["leaves updates to the user with OnDelete", { updateStrategy: { type: "OnDelete" } }, "old old old", []],
])("an ordered set %s", (_, spec, states, want) => {
  expect(writesOf(orderedStep(membersOf(spec, states)))).toEqual(want);
});

test.each([
  ["starts all at once", {}, "sick", ["create Pod db-1", "create Pod db-2"]],
  ["shrinks all at once", { replicas: 1 }, "sick sick up", ["delete Pod db-2", "delete Pod db-1"]],
  ["updates one at a time", {}, "old old old", ["delete Pod db-2"]],
  ["waits for an updated pod", {}, "old old sick", []],
  ["does not take a second pod down", {}, "old leaving old", []],
  ["updates a broken pod out of turn", {}, "old broken old", ["delete Pod db-1"]],
  ["is not held up by a pod below the partition", partition(1), "broken old old", ["delete Pod db-2"]],
])("a parallel set %s", (_, spec, states, want) => {
  expect(writesOf(parallelStep(membersOf(spec, states)))).toEqual(want);
});

test("pods below the partition are made from the current revision", () => {
  const creations = stepsOf(parallelStep(membersOf(partition(2), "-")));
  expect(creations.map(({ object }) => object.metadata.labels["controller-revision-hash"])).toEqual([
    "old",
    "old",
    "new",
  ]);
});

test("a pod waits for a claim that is on its way out", () => {
  const withClaim = (metadata) => writesOf(orderedStep(membersOf(claims, "-", () => ({ metadata }))));
  expect(withClaim({})).toEqual(["create Pod db-0"]);
  expect(withClaim({ deletionTimestamp: secondsAgo(0) })).toEqual([]);
  expect(withClaim({ ownerReferences: [{ kind: "Pod", name: "db-0", uid: "earlier" }] })).toEqual([]);
});

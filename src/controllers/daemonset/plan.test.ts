import { expect, test } from "vitest";
import { cached, cachedPod, NOW_MS, named, statusIn, stepsOf, workload } from "../../../test/support/workloads.ts";
import { ControllerRevisions, DaemonSets } from "../../api/types/apps-v1.ts";
import { targetNodeOf } from "./placement.ts";
import { plan } from "./plan.ts";

const at = (hash) => ({ labels: { "controller-revision-hash": hash } });
const STATES = {
  new: { metadata: at("new") },
  old: { metadata: at("old") },
  starting: { metadata: at("new"), readyFor: null },
  broken: { metadata: at("old"), readyFor: null },
  failed: { metadata: at("new"), phase: "Failed" },
};

/** `layout` has a word for each node: its pods' states joined by `+`, or `-`. */
function planFor(layout, { rollingUpdate = { maxUnavailable: 1 }, type, taints, retryAtMs = 0 } = {}) {
  const set = cached(DaemonSets, workload("agent", { updateStrategy: { type, rollingUpdate } }));
  const words = layout.split(" ");
  const owned = words.flatMap((word, node) =>
    word === "-"
      ? []
      : word.split("+").map((state) => cachedPod(set, `${state}-${node}`, { ...STATES[state], node: `n${node}` })),
  );
  const metadata = { ...named("agent-new"), labels: { app: "agent", ...at("new").labels } };
  const revision = cached(ControllerRevisions, { metadata, data: { spec: set.spec }, revision: 1 }, set);
  const nodes = words.map((_, node) => ({ metadata: { name: `n${node}` }, spec: { taints } }));
  const history = { owned: [revision], orphans: [] };
  return plan({ set, pods: { owned, orphans: [] }, history, nodes, retryAtMs: () => retryAtMs }, NOW_MS);
}

const taint = (key, effect) => ({ taints: [{ key, effect }] });
const surge = (maxSurge) => ({ rollingUpdate: { maxSurge, maxUnavailable: 0 } });

test.each([
  ["fills empty nodes", "new - -", {}, ["+n1", "+n2"]],
  ["keeps off a tainted node but stays on one", "new -", taint("x", "NoSchedule"), []],
  ["leaves a NoExecute node", "new -", taint("x", "NoExecute"), ["-new-0"]],
  ["goes to a cordoned node", "-", taint("node.kubernetes.io/unschedulable", "NoSchedule"), ["+n0"]],
  ["drops a duplicate", "new+starting", {}, ["-starting-0"]],
  ["clears a failed pod before replacing it", "failed", {}, ["-failed-0"]],
  ["leaves a failed pod during its back-off", "failed", { retryAtMs: NOW_MS + 1 }, []],
  ["updates one node at a time", "old old old", {}, ["-old-0"]],
  ["rounds a percentage up", "old old old", { rollingUpdate: { maxUnavailable: "34%" } }, ["-old-0", "-old-1"]],
  ["waits for an updated node", "starting old", {}, []],
  ["always replaces a broken old pod", "starting broken old", {}, ["-broken-1"]],
  ["leaves updates to the user with OnDelete", "old -", { type: "OnDelete" }, ["+n1"]],
  ["surges on as many nodes as allowed", "old old old", surge(2), ["+n0", "+n1"]],
  ["waits for a surged pod", "old+starting old", surge(1), []],
  ["retires an old pod and surges on", "old+new old", surge(1), ["-old-0", "+n1"]],
  ["surges beside a broken pod at once", "old+starting broken", surge(1), ["+n1"]],
])("a DaemonSet %s", (_, layout, options, want) => {
  const moves = stepsOf(planFor(layout, options)).filter(({ resource }) => resource?.kind === "Pod");
  const describe = ({ type, object }) => (type === "create" ? `+${targetNodeOf(object)}` : `-${object.metadata.name}`);
  expect(moves.map(describe)).toEqual(want);
});

test("status counts nodes", () => {
  expect(statusIn(planFor("new old starting -"))).toMatchObject({
    desiredNumberScheduled: 4,
    currentNumberScheduled: 3,
    updatedNumberScheduled: 2,
    numberReady: 2,
    numberUnavailable: 2,
  });
  expect(statusIn(planFor("new -", taint("x", "NoSchedule")))).toMatchObject({ numberMisscheduled: 1 });
});

import { describe, expect, test } from "vitest";
import {
  HOST,
  near,
  nodeNamed,
  podNamed,
  repelledBy,
  spreadOver,
  stored,
  ZONE,
} from "../../test/support/scheduling.ts";
import { seededRandom } from "../environment/random.ts";
import { decide } from "./decide.ts";
import { stateOf } from "./explain.ts";

const decideAmong = (objects, pod, { seed = 1, start = 0 } = {}) =>
  decide(stored(podNamed("new", pod)), stateOf(objects.map(stored)), { start, random: seededRandom(seed) });
const [a, b] = [nodeNamed("a", { zone: "a" }), nodeNamed("b", { zone: "b" })];
const held = (name, nodeName, options) => podNamed(name, { nodeName, ...options });

describe("scoring", () => {
  const preferring = (kind, term) => ({
    [kind]: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 50, ...term }] },
  });
  const inZoneB = { preference: { matchExpressions: [{ key: ZONE, operator: "In", values: ["b"] }] } };
  const nearWeb = { podAffinityTerm: near("web", HOST) };
  const softSpread = spreadOver("web", ZONE, { whenUnsatisfiable: "ScheduleAnyway" });
  const busyB = held("busy", "b", { cpu: "400m", memory: "800Mi" });
  const owned = { ownerReferences: [{ apiVersion: "apps/v1", kind: "ReplicaSet", name: "web", controller: true }] };
  const metadata = { name: "web", namespace: "default" };
  const replicaSet = {
    apiVersion: "apps/v1",
    kind: "ReplicaSet",
    metadata,
    spec: { selector: { matchLabels: { app: "web" } } },
  };
  const service = { apiVersion: "v1", kind: "Service", metadata, spec: { selector: { app: "web" } } };

  // biome-ignore format: one case to a line
  test.each([
    ["the emptier node", {}, [a, b, held("x", "a", { cpu: "1" })]],
    ["the node with fewer pods that request nothing", {}, [a, b, held("x", "a")]],
    ["the node left in balance", { cpu: "1", memory: "1Mi" }, [a, b, held("x", "a", { cpu: "1", memory: "0" }), held("y", "b", { cpu: "0", memory: "2Gi" })]],
    ["a preferred node", { affinity: preferring("nodeAffinity", inZoneB) }, [a, b, busyB]],
    ["a node without a PreferNoSchedule taint", {}, [nodeNamed("a", { taints: [{ key: "k", effect: "PreferNoSchedule" }] }), b, busyB]],
    ["a preferred neighbour", { affinity: preferring("podAffinity", nearWeb) }, [a, b, held("x", "b", { app: "web" })]],
    ["distance from an unwanted neighbour", { affinity: preferring("podAntiAffinity", nearWeb) }, [a, b, busyB, held("x", "a", { app: "web" })]],
    ["a neighbour that prefers it", { app: "web" }, [a, b, held("x", "b", { affinity: preferring("podAffinity", nearWeb) })]],
    ["the emptier zone", { topologySpreadConstraints: softSpread }, [a, b, nodeNamed("unzoned"), busyB, held("x", "a", { app: "web" })]],
    ["distance from its fellow replicas", { app: "web", metadata: owned }, [a, b, busyB, replicaSet, held("x", "a", { app: "web" })]],
    ["distance from its Service's pods", { app: "web" }, [a, b, busyB, service, held("x", "a", { app: "web" })]],
    ["a node that has its image", {}, [a, nodeNamed("b", { images: [{ names: ["app:latest"], sizeBytes: 9e8 }] }), busyB]],
  ])("prefers %s", (_, pod, objects) => {
    for (let seed = 1; seed <= 6; seed++) expect(decideAmong(objects, pod, { seed }).nodeName).toBe("b");
  });

  test("breaks ties by chance", () => {
    const chosen = [1, 2, 3, 4, 5, 6].map((seed) => decideAmong([a, b], {}, { seed }).nodeName);
    expect(new Set(chosen)).toEqual(new Set(["a", "b"]));
  });
});

describe("a large cluster", () => {
  const nodes = Array.from({ length: 1000 }, (_, index) => nodeNamed(`n${index}`, { zone: index < 500 ? "a" : "b" }));

  test("is sampled across its zones from where the search starts", () => {
    const soft = spreadOver("web", ZONE, { whenUnsatisfiable: "ScheduleAnyway" });
    const objects = [...nodes, held("x", "n0", { app: "web" })];
    const { nodeName, nodesExamined } = decideAmong(objects, { topologySpreadConstraints: soft }, { start: 200 });
    expect(nodesExamined).toBe(100);
    expect(nodeName).toMatch(/^n6[0-4]\d$/);
  });

  test("is not searched for a pod that names its node", () => {
    const nodeSelectorTerms = [{ matchFields: [{ key: "metadata.name", operator: "In", values: ["n700"] }] }];
    const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
    for (const pod of [{ affinity }, { nodeSelector: { [HOST]: "n700" } }]) {
      expect(decideAmong(nodes, pod)).toMatchObject({ nodeName: "n700", nodesExamined: 1 });
    }
  });
});

describe("preemption", () => {
  const ranked = (name, nodeName, priority, cpu, more) => held(name, nodeName, { priority, cpu, app: name, ...more });
  const startedIn = (year) => ({ status: { startTime: `${year}-01-01T00:00:00Z` } });
  const budget = (app, disruptionsAllowed) => ({
    apiVersion: "policy/v1",
    kind: "PodDisruptionBudget",
    metadata: { name: app, namespace: "default" },
    spec: { selector: { matchLabels: { app } } },
    status: { disruptionsAllowed },
  });
  const urgent = { priority: 100, cpu: "2" };

  // biome-ignore format: one case to a line
  test.each([
    ["only the lowest pod that it must", [a, ranked("x", "a", 1, "2"), ranked("y", "a", 2, "2")], "x"],
    ["on the node with the lowest top victim", [a, b, ranked("x", "a", 5, "4"), ranked("y", "b", 1, "1"), ranked("z", "b", 2, "3")], "z"],
    ["the fewest pods", [a, b, ...[1, 2, 3, 4].map((n) => ranked(`x${n}`, "a", 0, "1")), ranked("y", "b", 0, "4")], "y"],
    ["the pod that started last", [a, b, ranked("x", "a", 1, "4", startedIn(2020)), ranked("y", "b", 1, "4", startedIn(2025))], "y"],
    ["a higher pod to spare a budget", [a, ranked("x", "a", 1, "2"), ranked("y", "a", 2, "2"), budget("x", 0)], "y"],
    ["on another node to spare a budget", [a, b, ranked("x", "a", 1, "4"), ranked("y", "b", 9, "4"), budget("x", 0)], "y"],
    ["within a budget", [a, b, ranked("x", "a", 1, "4"), ranked("y", "b", 9, "4"), budget("x", 1)], "x"],
    ["against a budget as a last resort", [a, ranked("x", "a", 1, "4"), budget("x", 0)], "x"],
    ["a pod that is leaving anyway", [a, ranked("x", "a", 1, "2"), ranked("y", "a", 2, "2", { metadata: { deletionTimestamp: "2030-01-01T00:00:00Z" } })], "y"],
    ["a pod that refuses it", [a, ranked("x", "a", 1, "1"), ranked("y", "a", 2, "1", { affinity: repelledBy(near("web", HOST)) })], "y"],
  ])("evicts %s", (_, objects, victims) => {
    const { nomination } = decideAmong(objects, { ...urgent, app: "web" });
    expect(nomination.victims.map(({ metadata }) => metadata.name).join(" ")).toBe(victims);
  });

  // biome-ignore format: one case to a line
  test.each([
    [urgent, [ranked("x", "a", 100, "4")], "0/1 nodes are available: 1 No preemption victims found for incoming pod."],
    [urgent, [ranked("x", "a", 100, "3"), ranked("y", "a", 1, "1")], "0/1 nodes are available: 1 Insufficient cpu."],
    [{ ...urgent, cpu: "5" }, [ranked("x", "a", 1, "1")], "0/1 nodes are available: 1 Preemption is not helpful for scheduling."],
    [{ ...urgent, preemptionPolicy: "Never" }, [ranked("x", "a", 1, "4")], "not eligible due to preemptionPolicy=Never."],
  ])("says why it is no use to %j", (pod, others, why) => {
    const { message, nomination } = decideAmong([a, ...others], pod);
    expect(message).toBe(`0/1 nodes are available: 1 Insufficient cpu. preemption: ${why}`);
    expect(nomination).toBeUndefined();
  });

  test("leaves the state as it was", () => {
    const state = stateOf([a, ranked("x", "a", 1, "2"), ranked("y", "a", 2, "2")].map(stored));
    decide(stored(podNamed("new", urgent)), state, { start: 0, random: seededRandom(1) });
    expect(state.node("a")).toMatchObject({ podCount: 2, cpu: { requested: 4000 } });
  });
});

import { expect, test } from "vitest";
import { fitsHostPorts, fitsTaints, misfitOfShortage, shortagesOf } from "./fit.ts";
import { matchesNodeAffinity, preferredNodeWeight } from "./node-affinity.ts";
import { amountsOf, podLimits, podRequests, qosClassOf } from "./pod-resources.ts";

const cpu = (amount, more = {}) => ({ name: "c", resources: { requests: { cpu: amount } }, ...more });
const sidecar = (amount) => cpu(amount, { restartPolicy: "Always" });

test.each([
  ["containers add up", { containers: [cpu("1"), cpu("500m")] }, 1500],
  ["the largest init container counts alone", { initContainers: [cpu("5"), cpu("3")], containers: [cpu("2")] }, 5000],
  [
    "a sidecar runs beside later init containers",
    { initContainers: [sidecar("1"), cpu("5")], containers: [cpu("2")] },
    6000,
  ],
  ["but not beside earlier ones", { initContainers: [cpu("5"), sidecar("1")], containers: [cpu("2")] }, 5000],
  ["pod-level resources replace the sum", { containers: [cpu("1")], resources: { requests: { cpu: "4" } } }, 4000],
  ["overhead comes on top", { containers: [cpu("1")], overhead: { cpu: "100m" } }, 1100],
])("requests: %s", (_, spec, millicores) => {
  expect(podRequests({ metadata: {}, spec }).get("cpu")).toBe(millicores);
});

test("a shrinking pod holds its old size, and overhead makes no limit of its own", () => {
  const status = { containerStatuses: [cpu("3")] };
  const pod = { metadata: { generation: 2 }, spec: { containers: [cpu("1")], overhead: { memory: "1Ki" } }, status };
  expect([podRequests(pod).get("cpu"), podLimits(pod).size]).toEqual([3000, 0]);
});

test("the QoS class", () => {
  const exact = { requests: { cpu: "1", memory: "1Gi" }, limits: { cpu: "1000m", memory: "1Gi" } };
  const classOf = (...all) => qosClassOf({ spec: { containers: all.map((resources) => ({ resources })) } });
  expect([classOf(exact), classOf(exact, {}), classOf({ limits: { "a.io/gpu": "1" } })]).toEqual([
    "Guaranteed",
    "Burstable",
    "BestEffort",
  ]);
});

test("a shortage says whether preemption could help", () => {
  const load = { podCount: 1, requested: amountsOf({ cpu: "1500m" }) };
  const shortages = shortagesOf(
    amountsOf({ cpu: "1", memory: "2Gi" }),
    amountsOf({ cpu: "2", memory: "1Gi", pods: "9" }),
    load,
  );
  expect(shortages.map(misfitOfShortage)).toMatchObject([
    { reason: "Insufficient cpu", detail: "needs 1, 500m free", preemptionMayHelp: true },
    { reason: "Insufficient memory", preemptionMayHelp: false },
  ]);
});

test("host ports collide on the same protocol and address, or on every address", () => {
  const port = (address, protocol = "TCP") => [{ address, protocol, port: 80 }];
  const others = [port("127.0.0.1"), port("0.0.0.0"), port("127.0.0.2"), port("127.0.0.1", "UDP")];
  expect(others.map((other) => fitsHostPorts(port("127.0.0.1"), other).fits)).toEqual([false, false, true, true]);
});

test("tolerations and node affinity", () => {
  const node = {
    metadata: { name: "n", labels: { zone: "a" } },
    spec: { taints: [{ key: "k", value: "v", effect: "NoSchedule" }] },
  };
  const tolerations = [
    { operator: "Exists" },
    { key: "k", value: "v" },
    { key: "k" },
    { operator: "Exists", effect: "NoExecute" },
  ];
  expect(tolerations.map((each) => fitsTaints({ tolerations: [each] }, node).fits)).toEqual([true, true, false, false]);

  const inZone = (zone) => ({ matchExpressions: [{ key: "zone", operator: "In", values: [zone] }] });
  const byName = { matchFields: [{ key: "metadata.name", operator: "In", values: ["n"] }] };
  const requiring = (nodeSelectorTerms) => ({
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
  });
  const choices = [[inZone("b"), byName], [inZone("b")], [{}]];
  expect(choices.map((terms) => matchesNodeAffinity(requiring(terms), node))).toEqual([true, false, false]);
  const preferred = [
    { weight: 3, preference: inZone("a") },
    { weight: 5, preference: inZone("b") },
  ];
  expect(
    preferredNodeWeight(
      { affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferred } } },
      node,
    ),
  ).toBe(3);
});

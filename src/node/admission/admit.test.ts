import { expect, test } from "vitest";
import { admit } from "./admit.ts";

const node = {
  metadata: { name: "n", labels: { "kubernetes.io/os": "linux" } },
  spec: {
    taints: [
      { key: "new-pods", effect: "NoSchedule" },
      { key: "all-pods", effect: "NoExecute" },
    ],
  },
  status: { allocatable: { cpu: "10", memory: "10Gi", pods: "5" } },
};

function pod(name, container = {}, spec = {}) {
  const containers = [{ name: "main", ...container }];
  return {
    metadata: { name, resourceVersion: "1" },
    spec: { containers, tolerations: [{ key: "all-pods" }], ...spec },
  };
}
const guaranteed = (name, cpu) =>
  pod(name, { resources: { requests: { cpu, memory: "1Mi" }, limits: { cpu, memory: "1Mi" } } });
const burstable = (name, cpu, spec = {}) => pod(name, { resources: { requests: { cpu } } }, spec);
const critical = (cpu) => burstable("critical", cpu, { priority: 2_000_000_000 });
const onPort = (name) => pod(name, { ports: [{ containerPort: 80, hostPort: 80 }] });

function outcomeOf(arriving, others = []) {
  const { rejection, victims } = admit({ pod: arriving, node, others });
  return rejection?.reason ?? victims.map(({ metadata }) => metadata.name).sort();
}

test.each([
  ["fits", pod("p"), [], []],
  ["wants another system", pod("p", {}, { os: { name: "windows" } }), [], "PodOSNotSupported"],
  ["wants other labels", pod("p", {}, { nodeSelector: { disk: "ssd" } }), [], "NodeAffinity"],
  ["wants a port in use", onPort("p"), [onPort("q")], "NodePorts"],
  ["does not tolerate NoExecute", pod("p", {}, { tolerations: [] }), [], "TaintToleration"],
  [
    "sets an unsafe sysctl",
    pod("p", {}, { securityContext: { sysctls: [{ name: "kernel.msgmax" }] } }),
    [],
    "SysctlForbidden",
  ],
  ["is too large", burstable("p", "3"), [burstable("q", "8")], "OutOfcpu"],
  ["is one too many", pod("p"), ["a", "b", "c", "d", "e"].map((name) => pod(name)), "OutOfpods"],
])("a pod that %s", (_, arriving, others, want) => {
  expect(outcomeOf(arriving, others)).toEqual(want);
});

test.each([
  [
    "spares Guaranteed pods when Burstable ones suffice",
    "4",
    [guaranteed("g", "6"), burstable("a", "2"), burstable("b", "2")],
    ["a", "b"],
  ],
  [
    "takes one Guaranteed pod, and no more Burstable ones than it then needs",
    "6",
    [guaranteed("g", "6"), burstable("a", "2"), burstable("b", "2")],
    ["g"],
  ],
  [
    "takes from both classes when it must",
    "7",
    [guaranteed("g", "6"), burstable("a", "1"), burstable("b", "3")],
    ["a", "g"],
  ],
  ["takes the smallest pod that is enough", "2", [burstable("big", "7"), burstable("small", "3")], ["small"]],
  [
    "frees a place by taking a BestEffort pod",
    "1",
    [pod("idle"), ...["a", "b", "c", "d"].map((name) => burstable(name, "1"))],
    ["idle"],
  ],
  [
    "evicts nobody if everybody would not be enough",
    "6",
    [critical("5"), burstable("a", "5")],
    "UnexpectedAdmissionError",
  ],
])("preemption %s", (_, cpu, others, want) => {
  expect(outcomeOf(critical(cpu), others)).toEqual(want);
});

test("nobody is preempted for a critical pod that something else keeps out", () => {
  const arriving = burstable("p", "5", { priority: 2_000_000_000, nodeSelector: { disk: "ssd" } });
  expect(outcomeOf(arriving, [burstable("a", "10")])).toBe("NodeAffinity");
});

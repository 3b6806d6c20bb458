import { expect, test } from "vitest";
import {
  attractedTo,
  claimNamed,
  HOST,
  mounting,
  near,
  nodeNamed,
  podNamed,
  repelledBy,
  spreadOver,
  storageClassNamed,
  stored,
  volumeNamed,
  ZONE,
} from "../../test/support/scheduling.ts";
import { explainPlacement } from "./explain.ts";

const nodes = [nodeNamed("a1", { zone: "a" }), nodeNamed("a2", { zone: "a" }), nodeNamed("b", { zone: "b" })];
const on = (nodeName, options) => podNamed(`${options?.app ?? "pod"}-on-${nodeName}`, { nodeName, ...options });
const object = (apiVersion, kind, name, fields) => ({ apiVersion, kind, metadata: { name }, ...fields });
const taints = [{ key: "team", value: "data", effect: "NoSchedule" }];
const port = (hostIP) => ({ ports: [{ containerPort: 80, hostPort: 80, hostIP }] });
const otherNamespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "other", labels: { team: "x" } } };
const late = storageClassNamed("late");
const manual = storageClassNamed("late", { provisioner: "kubernetes.io/no-provisioner" });
const explain = (pod, others = []) => explainPlacement(stored(podNamed("new", pod)), [...nodes, ...others].map(stored));

/** `others` exist beside the three nodes. `fitting` names the nodes that take the pod, and `reason` is why the rest do not. */
const cases = {
  "counts what other pods hold": {
    pod: { cpu: "2" },
    others: [on("a1", { cpu: "3" }), on("b", { cpu: "2" })],
    fitting: "a2 b",
    reason: /Insufficient cpu/,
  },
  "ignores finished pods": {
    pod: { cpu: "2" },
    others: [on("a1", { cpu: "3", status: { phase: "Succeeded" } })],
    fitting: "a1 a2 b",
  },
  "adds overhead": {
    pod: { cpu: "1", overhead: { cpu: "1" } },
    others: [on("b", { cpu: "3" })],
    fitting: "a1 a2",
    reason: /Insufficient cpu/,
  },
  "takes pod-level requests": {
    pod: { resources: { requests: { cpu: "2" } } },
    others: [on("b", { cpu: "3" })],
    fitting: "a1 a2",
    reason: /cpu/,
  },
  "keeps a nominee's room": {
    pod: { cpu: "2" },
    others: [podNamed("n", { cpu: "3", status: { nominatedNodeName: "b" } })],
    fitting: "a1 a2",
    reason: /cpu/,
  },
  "gives a lesser nominee's room away": {
    pod: { cpu: "2", priority: 1 },
    others: [podNamed("n", { cpu: "3", status: { nominatedNodeName: "b" } })],
    fitting: "a1 a2 b",
  },
  "avoids a cordon": {
    pod: {},
    others: [nodeNamed("c", { unschedulable: true })],
    fitting: "a1 a2 b",
    reason: /were unschedulable/,
  },
  "tolerates a cordon": {
    pod: { tolerations: [{ operator: "Exists" }] },
    others: [nodeNamed("c", { unschedulable: true })],
    fitting: "a1 a2 b c",
  },
  "avoids a taint": {
    pod: {},
    others: [nodeNamed("c", { taints })],
    fitting: "a1 a2 b",
    reason: /untolerated taint/,
  },
  "obeys a node selector": {
    pod: { nodeSelector: { [ZONE]: "b" } },
    others: [],
    fitting: "b",
    reason: /node affinity\/selector/,
  },
  "shares a port only between addresses": {
    pod: { container: port("10.0.0.1") },
    others: [on("a1", { container: port() }), on("b", { container: port("10.0.0.2") })],
    fitting: "a2 b",
    reason: /free ports/,
  },
  "joins a partner's zone": {
    pod: { affinity: attractedTo(near("db", ZONE)) },
    others: [on("a1", { app: "db" })],
    fitting: "a1 a2",
    reason: /match pod affinity/,
  },
  "lets the first of its own partners go to any labelled node": {
    pod: { app: "db", affinity: attractedTo(near("db", ZONE)) },
    others: [nodeNamed("c")],
    fitting: "a1 a2 b",
    reason: /match pod affinity/,
  },
  "wants one partner for all terms": {
    pod: { affinity: attractedTo(near("db", ZONE), near("cache", ZONE)) },
    others: [on("b", { app: "db" }), on("b", { app: "cache" })],
    fitting: "",
    reason: /match pod affinity/,
  },
  "looks in its own namespace": {
    pod: { affinity: repelledBy(near("db", ZONE)) },
    others: [on("b", { app: "db", namespace: "other" })],
    fitting: "a1 a2 b",
  },
  "looks in listed namespaces": {
    pod: { affinity: repelledBy(near("db", ZONE, { namespaces: ["other"] })) },
    others: [on("b", { app: "db", namespace: "other" }), on("a1", { app: "db" })],
    fitting: "a1 a2",
    reason: /match pod anti-affinity/,
  },
  "looks in selected namespaces": {
    pod: { affinity: repelledBy(near("db", HOST, { namespaceSelector: { matchLabels: { team: "x" } } })) },
    others: [otherNamespace, on("b", { app: "db", namespace: "other" }), on("a1", { app: "db" })],
    fitting: "a1 a2",
    reason: /match pod anti-affinity/,
  },
  "obeys others' anti-affinity": {
    pod: { app: "web" },
    others: [on("a1", { affinity: repelledBy(near("web", ZONE)) })],
    fitting: "b",
    reason: /existing pods anti-affinity/,
  },
  "obeys a nominee's anti-affinity": {
    pod: { app: "web" },
    others: [podNamed("n", { affinity: repelledBy(near("web", ZONE)), status: { nominatedNodeName: "b" } })],
    fitting: "a1 a2",
    reason: /existing pods anti-affinity/,
  },
  "spreads over zones": {
    pod: { app: "web", topologySpreadConstraints: spreadOver("web", ZONE) },
    others: [on("a1", { app: "web" })],
    fitting: "b",
    reason: /spread constraints$/,
  },
  "needs the spread label": {
    pod: { app: "web", topologySpreadConstraints: spreadOver("web", ZONE) },
    others: [nodeNamed("c")],
    fitting: "a1 a2 b",
    reason: /missing required label/,
  },
  "does not spread from terminating pods": {
    pod: { app: "web", topologySpreadConstraints: spreadOver("web", ZONE) },
    others: [on("a1", { app: "web", metadata: { deletionTimestamp: "2030-01-01T00:00:00Z" } })],
    fitting: "a1 a2 b",
  },
  "counts missing domains as empty": {
    pod: { app: "web", topologySpreadConstraints: spreadOver("web", ZONE, { minDomains: 3 }) },
    others: [on("a1", { app: "web" }), on("b", { app: "web" })],
    fitting: "",
    reason: /spread/,
  },
  "spreads within its node affinity": {
    pod: { app: "web", nodeSelector: { [ZONE]: "a" }, topologySpreadConstraints: spreadOver("web", ZONE) },
    others: [on("a1", { app: "web" })],
    fitting: "a1 a2",
    reason: /selector/,
  },
  "may ignore its node affinity": {
    pod: {
      app: "web",
      nodeSelector: { [ZONE]: "a" },
      topologySpreadConstraints: spreadOver("web", ZONE, { nodeAffinityPolicy: "Ignore" }),
    },
    others: [on("a1", { app: "web" })],
    fitting: "",
    reason: /spread|selector/,
  },
  "counts tainted domains": {
    pod: { app: "web", topologySpreadConstraints: spreadOver("web", ZONE) },
    others: [nodeNamed("c", { zone: "c", taints }), on("a1", { app: "web" }), on("b", { app: "web" })],
    fitting: "",
    reason: /spread|taint/,
  },
  "may leave out tainted domains": {
    pod: { app: "web", topologySpreadConstraints: spreadOver("web", ZONE, { nodeTaintsPolicy: "Honor" }) },
    others: [nodeNamed("c", { zone: "c", taints }), on("a1", { app: "web" }), on("b", { app: "web" })],
    fitting: "a1 a2 b",
    reason: /taint/,
  },
  "spreads by matchLabelKeys": {
    pod: {
      app: "web",
      labels: { v: "2" },
      topologySpreadConstraints: spreadOver("web", ZONE, { matchLabelKeys: ["v"] }),
    },
    others: [on("a1", { app: "web", labels: { v: "1" } }), on("b", { app: "web", labels: { v: "2" } })],
    fitting: "a1 a2",
    reason: /spread/,
  },
  "follows a bound volume": {
    pod: { volumes: mounting("data") },
    others: [claimNamed("data", { volumeName: "v" }), volumeNamed("v", { on: "b" })],
    fitting: "b",
    reason: /PersistentVolume's node affinity/,
  },
  "follows a volume's zone label": {
    pod: { volumes: mounting("data") },
    others: [claimNamed("data", { volumeName: "v" }), volumeNamed("v", { labels: { [ZONE]: "a__c" } })],
    fitting: "a1 a2",
    reason: /volume zone/,
  },
  "needs a volume for each claim": {
    pod: { volumes: mounting("x", "y") },
    others: [
      manual,
      claimNamed("x"),
      claimNamed("y"),
      volumeNamed("v1", { on: "a1" }),
      volumeNamed("v2", { on: "b" }),
      volumeNamed("v3", { on: "b" }),
    ],
    fitting: "b",
    reason: /available persistent volumes/,
  },
  "provisions in allowed topologies": {
    pod: { volumes: mounting("x") },
    others: [
      { ...late, allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: ["a"] }] }] },
      claimNamed("x"),
    ],
    fitting: "a1 a2",
    reason: /available persistent volumes/,
  },
  "keeps to a selected node": {
    pod: { volumes: mounting("x") },
    others: [late, claimNamed("x", { annotations: { "volume.kubernetes.io/selected-node": "a2" } })],
    fitting: "a2",
    reason: /available persistent volumes/,
  },
  "provisions where there is capacity": {
    pod: { volumes: mounting("x") },
    others: [
      late,
      claimNamed("x"),
      object("storage.k8s.io/v1", "CSIDriver", late.provisioner, { spec: { storageCapacity: true } }),
      object("storage.k8s.io/v1", "CSIStorageCapacity", "c", {
        storageClassName: "late",
        capacity: "5Gi",
        nodeTopology: { matchLabels: { [ZONE]: "b" } },
      }),
    ],
    fitting: "b",
    reason: /free storage/,
  },
  "keeps a node's volume limit": {
    pod: { volumes: mounting("x") },
    others: [
      late,
      claimNamed("x"),
      claimNamed("y"),
      on("b", { volumes: mounting("y") }),
      object("storage.k8s.io/v1", "CSINode", "b", {
        spec: { drivers: [{ name: late.provisioner, allocatable: { count: 1 } }] },
      }),
    ],
    fitting: "a1 a2",
    reason: /max volume count/,
  },
  "does not share a ReadWriteOncePod claim": {
    pod: { volumes: mounting("x") },
    others: [late, claimNamed("x", { accessModes: ["ReadWriteOncePod"] }), on("b", { volumes: mounting("x") })],
    fitting: "",
    reason: /ReadWriteOncePod/,
  },
};

test.each(Object.entries(cases))("%s", (_, { pod, others, fitting, reason = /^$/ }) => {
  const { nodes: verdicts, blocker } = explain(pod, others);
  expect(blocker).toBeUndefined();
  expect(verdicts.flatMap(({ name, misfits }) => (misfits.length === 0 ? [name] : [])).join(" ")).toBe(fitting);
  for (const misfit of verdicts.flatMap(({ misfits }) => misfits)) expect(misfit.reason).toMatch(reason);
});

test.each([
  [{ volumes: mounting("x") }, [], 'persistentvolumeclaim "x" not found'],
  [{ volumes: mounting("x") }, [claimNamed("x")], "unbound immediate PersistentVolumeClaims"],
  [{ volumes: [{ name: "tmp", ephemeral: {} }] }, [], "waiting for ephemeral volume controller"],
  [{ volumes: [{ name: "tmp", ephemeral: {} }] }, [claimNamed("new-tmp")], "pod is not owner"],
  [{ resourceClaims: [{ name: "gpu" }] }, [], "dynamic resource allocation is not supported"],
  [{ schedulingGates: [{ name: "quota" }] }, [], "gates to be removed: quota"],
  [{ schedulerName: "other" }, [], "scheduler named other"],
])("%j is blocked on every node", (pod, others, text) => {
  expect(explain(pod, others).blocker).toContain(text);
});

test("the summary counts each node under its first failed rule, and the node lists them all", () => {
  const { summary, nodes: verdicts } = explain({ cpu: "5", memory: "9Gi" }, [nodeNamed("c", { unschedulable: true })]);
  expect(summary).toBe(
    "0/4 nodes are available: 1 node(s) were unschedulable, 3 Insufficient cpu, 3 Insufficient memory.",
  );
  expect(verdicts[3].misfits.map(({ detail }) => detail)).toEqual([
    "it is cordoned",
    "needs 5, 4 free",
    "needs 9Gi, 8Gi free",
  ]);
});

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

// biome-ignore format: one case to a line
const cases = [
  ["counts what other pods hold", { cpu: "2" }, [on("a1", { cpu: "3" }), on("b", { cpu: "2" })], "a2 b", /Insufficient cpu/],
  ["ignores finished pods", { cpu: "2" }, [on("a1", { cpu: "3", status: { phase: "Succeeded" } })], "a1 a2 b"],
  ["adds overhead", { cpu: "1", overhead: { cpu: "1" } }, [on("b", { cpu: "3" })], "a1 a2", /Insufficient cpu/],
  ["takes pod-level requests", { resources: { requests: { cpu: "2" } } }, [on("b", { cpu: "3" })], "a1 a2", /cpu/],
  ["keeps a nominee's room", { cpu: "2" }, [podNamed("n", { cpu: "3", status: { nominatedNodeName: "b" } })], "a1 a2", /cpu/],
  ["gives a lesser nominee's room away", { cpu: "2", priority: 1 }, [podNamed("n", { cpu: "3", status: { nominatedNodeName: "b" } })], "a1 a2 b"],
  ["avoids a cordon", {}, [nodeNamed("c", { unschedulable: true })], "a1 a2 b", /were unschedulable/],
  ["tolerates a cordon", { tolerations: [{ operator: "Exists" }] }, [nodeNamed("c", { unschedulable: true })], "a1 a2 b c"],
  ["avoids a taint", {}, [nodeNamed("c", { taints })], "a1 a2 b", /untolerated taint/],
  ["obeys a node selector", { nodeSelector: { [ZONE]: "b" } }, [], "b", /node affinity\/selector/],
  ["shares a port only between addresses", { container: port("10.0.0.1") }, [on("a1", { container: port() }), on("b", { container: port("10.0.0.2") })], "a2 b", /free ports/],
  ["joins a partner's zone", { affinity: attractedTo(near("db", ZONE)) }, [on("a1", { app: "db" })], "a1 a2", /match pod affinity/],
  ["lets the first of its own partners go to any labelled node", { app: "db", affinity: attractedTo(near("db", ZONE)) }, [nodeNamed("c")], "a1 a2 b", /match pod affinity/],
  ["wants one partner for all terms", { affinity: attractedTo(near("db", ZONE), near("cache", ZONE)) }, [on("b", { app: "db" }), on("b", { app: "cache" })], "", /match pod affinity/],
  ["looks in its own namespace", { affinity: repelledBy(near("db", ZONE)) }, [on("b", { app: "db", namespace: "other" })], "a1 a2 b"],
  ["looks in listed namespaces", { affinity: repelledBy(near("db", ZONE, { namespaces: ["other"] })) }, [on("b", { app: "db", namespace: "other" }), on("a1", { app: "db" })], "a1 a2", /match pod anti-affinity/],
  ["looks in selected namespaces", { affinity: repelledBy(near("db", HOST, { namespaceSelector: { matchLabels: { team: "x" } } })) }, [otherNamespace, on("b", { app: "db", namespace: "other" }), on("a1", { app: "db" })], "a1 a2", /match pod anti-affinity/],
  ["obeys others' anti-affinity", { app: "web" }, [on("a1", { affinity: repelledBy(near("web", ZONE)) })], "b", /existing pods anti-affinity/],
  ["obeys a nominee's anti-affinity", { app: "web" }, [podNamed("n", { affinity: repelledBy(near("web", ZONE)), status: { nominatedNodeName: "b" } })], "a1 a2", /existing pods anti-affinity/],
  ["spreads over zones", { app: "web", topologySpreadConstraints: spreadOver("web", ZONE) }, [on("a1", { app: "web" })], "b", /spread constraints$/],
  ["needs the spread label", { app: "web", topologySpreadConstraints: spreadOver("web", ZONE) }, [nodeNamed("c")], "a1 a2 b", /missing required label/],
  ["does not spread from terminating pods", { app: "web", topologySpreadConstraints: spreadOver("web", ZONE) }, [on("a1", { app: "web", metadata: { deletionTimestamp: "2030-01-01T00:00:00Z" } })], "a1 a2 b"],
  ["counts missing domains as empty", { app: "web", topologySpreadConstraints: spreadOver("web", ZONE, { minDomains: 3 }) }, [on("a1", { app: "web" }), on("b", { app: "web" })], "", /spread/],
  ["spreads within its node affinity", { app: "web", nodeSelector: { [ZONE]: "a" }, topologySpreadConstraints: spreadOver("web", ZONE) }, [on("a1", { app: "web" })], "a1 a2", /selector/],
  ["may ignore its node affinity", { app: "web", nodeSelector: { [ZONE]: "a" }, topologySpreadConstraints: spreadOver("web", ZONE, { nodeAffinityPolicy: "Ignore" }) }, [on("a1", { app: "web" })], "", /spread|selector/],
  ["counts tainted domains", { app: "web", topologySpreadConstraints: spreadOver("web", ZONE) }, [nodeNamed("c", { zone: "c", taints }), on("a1", { app: "web" }), on("b", { app: "web" })], "", /spread|taint/],
  ["may leave out tainted domains", { app: "web", topologySpreadConstraints: spreadOver("web", ZONE, { nodeTaintsPolicy: "Honor" }) }, [nodeNamed("c", { zone: "c", taints }), on("a1", { app: "web" }), on("b", { app: "web" })], "a1 a2 b", /taint/],
  ["spreads by matchLabelKeys", { app: "web", labels: { v: "2" }, topologySpreadConstraints: spreadOver("web", ZONE, { matchLabelKeys: ["v"] }) }, [on("a1", { app: "web", labels: { v: "1" } }), on("b", { app: "web", labels: { v: "2" } })], "a1 a2", /spread/],
  ["follows a bound volume", { volumes: mounting("data") }, [claimNamed("data", { volumeName: "v" }), volumeNamed("v", { on: "b" })], "b", /PersistentVolume's node affinity/],
  ["follows a volume's zone label", { volumes: mounting("data") }, [claimNamed("data", { volumeName: "v" }), volumeNamed("v", { labels: { [ZONE]: "a__c" } })], "a1 a2", /volume zone/],
  ["needs a volume for each claim", { volumes: mounting("x", "y") }, [manual, claimNamed("x"), claimNamed("y"), volumeNamed("v1", { on: "a1" }), volumeNamed("v2", { on: "b" }), volumeNamed("v3", { on: "b" })], "b", /available persistent volumes/],
  ["provisions in allowed topologies", { volumes: mounting("x") }, [{ ...late, allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: ["a"] }] }] }, claimNamed("x")], "a1 a2", /available persistent volumes/],
  ["keeps to a selected node", { volumes: mounting("x") }, [late, claimNamed("x", { annotations: { "volume.kubernetes.io/selected-node": "a2" } })], "a2", /available persistent volumes/],
  ["provisions where there is capacity", { volumes: mounting("x") }, [late, claimNamed("x"), object("storage.k8s.io/v1", "CSIDriver", late.provisioner, { spec: { storageCapacity: true } }), object("storage.k8s.io/v1", "CSIStorageCapacity", "c", { storageClassName: "late", capacity: "5Gi", nodeTopology: { matchLabels: { [ZONE]: "b" } } })], "b", /free storage/],
  ["keeps a node's volume limit", { volumes: mounting("x") }, [late, claimNamed("x"), claimNamed("y"), on("b", { volumes: mounting("y") }), object("storage.k8s.io/v1", "CSINode", "b", { spec: { drivers: [{ name: late.provisioner, allocatable: { count: 1 } }] } })], "a1 a2", /max volume count/],
  ["does not share a ReadWriteOncePod claim", { volumes: mounting("x") }, [late, claimNamed("x", { accessModes: ["ReadWriteOncePod"] }), on("b", { volumes: mounting("x") })], "", /ReadWriteOncePod/],
];

test.each(cases)("%s", (_, pod, others, fitting, reason = /^$/) => {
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

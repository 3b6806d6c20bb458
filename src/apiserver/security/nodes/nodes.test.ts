import { expect, test } from "vitest";
import { outcomeOf, podOn, userNamed } from "../../../../test/support/access.ts";
import { startTestCluster } from "../../../../test/support/cluster.ts";
import { TokenRequests } from "../../../api/types/authentication-v1.ts";
import { SubjectAccessReviews } from "../../../api/types/authorization-v1.ts";
import { Leases } from "../../../api/types/coordination-v1.ts";
import {
  Nodes,
  PersistentVolumeClaims,
  PersistentVolumes,
  Pods,
  Secrets,
  ServiceAccounts,
} from "../../../api/types/core-v1.ts";
import { Evictions } from "../../../api/types/policy-v1.ts";
import { nodeUser } from "../../identity.ts";

const namespace = "default";
const ref = (name) => ({ namespace, name });
const merge = (body) => ({ type: "merge", body });

async function startWithTwoNodes() {
  const cluster = await startTestCluster({ components: [] });
  const { client } = cluster;
  await client.create(ServiceAccounts, { metadata: ref("default") });
  const node = await client.create(Nodes, { metadata: { name: "a" } });
  await client.create(Nodes, { metadata: { name: "b" } });
  const uses = (name) => ({
    volumes: [
      { name: "secret", secret: { secretName: name } },
      { name: "claim", persistentVolumeClaim: { claimName: name } },
    ],
  });
  const pod = await client.create(Pods, podOn("a", "mine", uses("mine")));
  const otherPod = await client.create(Pods, podOn("b", "theirs", uses("theirs")));
  return { ...cluster, node, pod, otherPod, asNode: cluster.clientAs(nodeUser("a")) };
}

test("a node reads its own pods and what they use, for as long as they exist", async () => {
  const { client, clientAs, asNode } = await startWithTwoNodes();
  const may = async (verb, resource, name, more = {}) => {
    const { name: user, groups } = nodeUser("a");
    const spec = { user, groups, resourceAttributes: { verb, resource, name, namespace, ...more } };
    return (await client.create(SubjectAccessReviews, { metadata: {}, spec })).status.allowed;
  };
  for (const resource of ["pods", "secrets", "persistentvolumeclaims"]) {
    expect([await may("get", resource, "mine"), await may("get", resource, "theirs")]).toEqual([true, false]);
    expect(await may("list", resource, undefined)).toBe(false);
    expect(await may("get", resource, "mine", { namespace: "kube-system" })).toBe(false);
  }
  expect(await may("watch", "configmaps", "kube-root-ca.crt")).toBe(true);
  expect(await may("update", "secrets", "mine")).toBe(false);
  expect(await may("create", "pods", "mine", { subresource: "exec" })).toBe(false);
  expect(await may("list", "services", undefined)).toBe(true);

  const listPods = (who, fieldSelector) => outcomeOf(who.list(Pods, { fieldSelector }));
  expect(await listPods(asNode, "spec.nodeName=a")).toBe("allowed");
  expect(await listPods(asNode, "spec.nodeName!=a")).toMatch(/^403/);
  expect(await listPods(asNode, "spec.nodeName=b")).toMatch(/^403/);
  expect(await listPods(clientAs(userNamed("system:node:a")), "spec.nodeName=a")).toMatch(/^403/);
  expect(await outcomeOf(asNode.get(Nodes, { name: "b" }))).toMatch(/only its own Node object/);

  const accessModes = ["ReadWriteOnce"];
  const storage = { storage: "1Gi" };
  const csi = {
    driver: "example.com",
    volumeHandle: "disk",
    nodeStageSecretRef: { namespace, name: "stage" },
    controllerPublishSecretRef: { namespace, name: "publish" },
  };
  const claim = { accessModes, resources: { requests: storage }, volumeName: "disk" };
  await client.create(PersistentVolumeClaims, { metadata: ref("mine"), spec: claim });
  await client.create(PersistentVolumes, { metadata: { name: "disk" }, spec: { accessModes, capacity: storage, csi } });
  const mayMount = async () => [
    await may("get", "persistentvolumes", "disk", { namespace: "" }),
    await may("get", "secrets", "stage"),
    await may("get", "secrets", "publish"),
  ];
  expect(await mayMount()).toEqual([false, false, false]);
  await client.patch(PersistentVolumes, { name: "disk" }, merge({ spec: { claimRef: ref("mine") } }));
  expect(await mayMount()).toEqual([true, true, false]);

  await asNode.delete(Pods, ref("mine"), { gracePeriodSeconds: 0 });
  expect(await outcomeOf(asNode.get(Secrets, ref("mine")))).toMatch(/no relationship found/);
});

test("a node writes only to itself and its own pods", async () => {
  const { asNode, clientAs, node, pod, otherPod } = await startWithTwoNodes();
  const status = (name, body) => asNode.patch(Pods, ref(name), merge(body), { subresource: "status" });
  const label = (name, key) => asNode.patch(Nodes, { name }, merge({ metadata: { labels: { [key]: "x" } } }));
  const lease = (name) => asNode.create(Leases, { metadata: { namespace: "kube-node-lease", name } });
  const evict = (name) =>
    asNode.subresource(Pods, ref(name), Evictions, {
      verb: "create",
      subresource: "eviction",
      body: { metadata: ref(name) },
    });
  const token = (bound, audiences) => {
    const boundObjectRef = bound && {
      apiVersion: "v1",
      kind: "Pod",
      name: bound.metadata.name,
      uid: bound.metadata.uid,
    };
    const body = { metadata: {}, spec: { boundObjectRef, audiences } };
    return asNode.subresource(ServiceAccounts, ref("default"), TokenRequests, {
      verb: "create",
      subresource: "token",
      body,
    });
  };
  const mirror = {
    annotations: { "kubernetes.io/config.mirror": "1" },
    ownerReferences: [{ apiVersion: "v1", kind: "Node", name: "a", uid: node.metadata.uid, controller: true }],
  };
  const volumes = [{ name: "v", persistentVolumeClaim: { claimName: "theirs" } }];
  const cases = [
    [() => status("mine", { status: { message: "hello" } }), /^allowed/],
    [() => status("theirs", { status: { message: "hello" } }), /spec.nodeName set to itself/],
    [() => status("mine", { metadata: { labels: { app: "bank" } } }), /cannot update labels/],
    [() => asNode.delete(Pods, ref("theirs")), /can only delete pods/],
    [() => evict("theirs"), /can only evict pods/],
    [() => label("a", "topology.kubernetes.io/zone"), /^allowed/],
    [() => label("a", "example.com/disk"), /^allowed/],
    [() => label("a", "node-restriction.kubernetes.io/trusted"), /not allowed to modify labels/],
    [() => label("b", "example.com/disk"), /not allowed to modify node "b"/],
    [
      () => asNode.patch(Nodes, { name: "a" }, merge({ spec: { taints: [{ key: "x", effect: "NoSchedule" }] } })),
      /modify taints/,
    ],
    [() => asNode.create(Nodes, { metadata: { name: "c" } }), /not allowed to modify node "c"/],
    [() => clientAs(nodeUser("c")).create(Nodes, { metadata: { name: "c" } }), /^allowed/],
    [() => lease("a"), /^allowed/],
    [() => lease("b"), /same name as the requesting node/],
    [() => asNode.create(Pods, podOn("a", "static", {}, mirror)), /^allowed/],
    [() => asNode.create(Pods, podOn("a", "plain")), /only create mirror pods/],
    [() => asNode.create(Pods, podOn("b", "far", {}, mirror)), /spec.nodeName set to itself/],
    [() => asNode.create(Pods, podOn("a", "nosy", { volumes }, mirror)), /reference persistentvolumeclaims/],
    [() => token(pod), /^allowed/],
    [() => token(undefined), /not bound to a pod/],
    [() => token(otherPod), /on a different node/],
    [() => token(pod, ["vault"]), /audience "vault" not found/],
  ];
  for (const [attempt, want] of cases) expect(await outcomeOf(attempt()), String(attempt)).toMatch(want);
});

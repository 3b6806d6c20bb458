import { expect, test } from "vitest";
import { startTestCluster } from "../../../../test/support/cluster.ts";
import { Clusters } from "../../../api/fleet/cluster.ts";
import { POLICY_ID, REPLICA_BOUNDS } from "../../../api/fleet/names.ts";
import { OverridePolicies, PropagationPolicies } from "../../../api/fleet/policy.ts";
import { ConfigMaps } from "../../../api/types/core-v1.ts";
import { fleetPart } from "./part.ts";

const POLICIES = "/apis/policy.karmada.io/v1alpha1/namespaces/default/propagationpolicies";
const SELECTOR = { apiVersion: "apps/v1", kind: "Deployment" };
const metadata = { namespace: "default", name: "p" };

const startHub = () => startTestCluster({ components: [], parts: [fleetPart] });
const policy = (spec, annotations) => ({
  apiVersion: PropagationPolicies.apiVersion,
  kind: PropagationPolicies.kind,
  metadata: { ...metadata, annotations },
  spec: { resourceSelectors: [SELECTOR], ...spec },
});

test("a policy is defaulted, and keeps its id and generation when it is applied or replaced unchanged", async () => {
  const { client } = await startHub();
  const manifest = policy({
    propagateDeps: true,
    failover: { application: {} },
    placement: { replicaScheduling: {}, spreadConstraints: [{}] },
  });
  const first = await client.apply(PropagationPolicies, manifest, { fieldManager: "test" });
  expect(first.spec).toMatchObject({
    resourceSelectors: [{ namespace: "default" }],
    priority: 0,
    conflictResolution: "Abort",
    failover: {
      application: { decisionConditions: { tolerationSeconds: 300 }, purgeMode: "Gracefully", gracePeriodSeconds: 600 },
    },
    placement: {
      replicaScheduling: { replicaSchedulingType: "Divided", replicaDivisionPreference: "Weighted" },
      spreadConstraints: [{ spreadByField: "cluster", minGroups: 1 }],
    },
  });
  expect(first.metadata.labels[POLICY_ID]).toHaveLength(36);
  await client.apply(PropagationPolicies, manifest, { fieldManager: "test" });
  const replaced = await client.update(PropagationPolicies, manifest);
  expect(replaced.metadata).toMatchObject({ labels: first.metadata.labels, generation: 1 });
});

test("invalid policies are refused, naming the field", async () => {
  const { client } = await startHub();
  const named = { affinityName: "a" };
  const cases = [
    [policy({ resourceSelectors: [] }), "spec.resourceSelectors: Required"],
    [policy({ resourceSelectors: [{ ...SELECTOR, namespace: "other" }] }), "[0].namespace"],
    [policy({ preemption: "Always" }), "[0].name"],
    [policy({ failover: { application: {} } }), "spec.propagateDeps"],
    [policy({ suspension: { dispatching: true, dispatchingOnClusters: { clusterNames: ["eu"] } } }), "spec.suspension"],
    [policy({ placement: { clusterAffinity: {}, clusterAffinities: [named] } }), "cannot co-exist"],
    [policy({ placement: { clusterAffinities: [named, named] } }), "[1].affinityName"],
    [policy({ placement: { spreadConstraints: [{ minGroups: 3, maxGroups: 2 }] } }), "[0].maxGroups"],
    [policy({ placement: { spreadConstraints: [{ spreadByField: "zone" }] } }), "needs a cluster spread"],
    ...["{", "[]", '{"eu": 2}', '{"eu": {"min": -1}}', '{"eu": {"most": 1}}', '{"*": {"min": 2, "max": 1}}'].map(
      (text) => [policy({}, { [REPLICA_BOUNDS]: text }), REPLICA_BOUNDS],
    ),
  ];
  for (const [manifest, words] of cases)
    await expect(client.create(PropagationPolicies, manifest)).rejects.toThrow(words);
  const bothForms = { metadata, spec: { targetCluster: {}, overrideRules: [{ overriders: {} }] } };
  await expect(client.create(OverridePolicies, bothForms)).rejects.toThrow("spec.overrideRules");
});

test("a field that is not acted on is stored with a warning, and tables have Karmada's columns", async () => {
  const { http } = await startHub();
  const created = await http("POST", POLICIES, { body: policy({ association: true }) });
  expect(created.headers.warning).toContain("spec.association is stored, but");
  const { body } = await http("GET", POLICIES, { headers: { accept: "application/json;as=Table;v=v1;g=meta.k8s.io" } });
  expect(body.rows[0].cells).toEqual(["p", "Abort", 0, "0s"]);
});

test("a cluster's zone moves into zones, and an eviction's clock survives a rewrite of the taint", async () => {
  const { client, clock } = await startHub();
  const spec = { syncMode: "Push", zone: "a", taints: [{ key: "down", effect: "NoExecute" }] };
  const created = await client.create(Clusters, { metadata: { name: "eu" }, spec });
  expect(Date.parse(created.spec.taints[0].timeAdded)).toBe(clock.nowMs());
  await clock.advance(5000);
  const patched = await client.patch(
    Clusters,
    { name: "eu" },
    { type: "merge", body: { spec: { ...spec, zone: "b" } } },
  );
  expect(patched.spec).toEqual({ syncMode: "Push", zones: ["b"], taints: created.spec.taints });
  await expect(client.create(Clusters, { metadata: { name: "us" }, spec: { syncMode: "Pull" } })).rejects.toThrow(
    "only Push",
  );
  await expect(client.create(Clusters, { metadata: { name: "x".repeat(49) }, spec })).rejects.toThrow("48 characters");
});

test("a protected object cannot be deleted until its label is removed", async () => {
  const { client } = await startHub();
  const labels = { "resourcetemplate.karmada.io/deletion-protected": "Always" };
  await client.create(ConfigMaps, { metadata: { ...metadata, labels } });
  await expect(client.delete(ConfigMaps, metadata)).rejects.toMatchObject({ code: 403 });
  await expect(client.deleteAll(ConfigMaps, { namespace: "default" })).rejects.toMatchObject({ code: 403 });
  await client.patch(ConfigMaps, metadata, { type: "merge", body: { metadata: { labels: null } } });
  await client.delete(ConfigMaps, metadata);
  expect(await client.find(ConfigMaps, metadata)).toBeUndefined();
});

test("kubectl apply is offered only the patches that a policy takes", async () => {
  const { http } = await startHub();
  const { body } = await http("GET", "/openapi/v3/apis/policy.karmada.io/v1alpha1");
  const { content } = body.paths[`${POLICIES.replace("default", "{namespace}")}/{name}`].patch.requestBody;
  await http("POST", POLICIES, { body: policy({}) });
  expect(content).toHaveProperty(["application/merge-patch+json"]);
  for (const type of Object.keys(content)) {
    const { status } = await http("PATCH", `${POLICIES}/p`, { body: "{}", headers: { "content-type": type } });
    expect(status, type).not.toBe(415);
  }
});

import { describe, expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import {
  activePods,
  changeSpec,
  conditionsOf,
  eventsOf,
  named,
  namesOf,
  podTemplate,
  uidsOf,
} from "../../../test/support/workloads.ts";
import { controllerOf } from "../../api/object.ts";
import { ReplicaSets } from "../../api/types/apps-v1.ts";
import { Pods, ReplicationControllers, ServiceAccounts } from "../../api/types/core-v1.ts";

describe.each([
  [ReplicaSets, { matchLabels: { app: "web" } }],
  [ReplicationControllers, { app: "web" }],
])("$kind", (type, selector) => {
  const manifest = (replicas, template) => ({
    metadata: named("web"),
    spec: { replicas, selector, template: podTemplate("web", template) },
  });

  test("adopts, releases, replaces, and hands its pods on when orphaning", async () => {
    const { client, clock } = await startTestCluster();
    const template = podTemplate("web");
    await client.create(Pods, { ...template, metadata: { ...template.metadata, ...named("stray") } });
    await client.create(type, manifest(2));
    await clock.settle();
    expect((await activePods(client)).map((pod) => controllerOf(pod).kind)).toEqual([type.kind, type.kind]);

    await client.patch(Pods, named("stray"), { type: "merge", body: { metadata: { labels: { app: "debug" } } } });
    await clock.settle();
    expect(controllerOf(await client.get(Pods, named("stray")))).toBeUndefined();
    const pods = await activePods(client);
    expect(pods).toHaveLength(3);

    await client.delete(type, named("web"), { propagationPolicy: "Orphan" });
    await clock.advance(1000);
    await client.create(type, manifest(2));
    await clock.settle();
    expect(uidsOf(await activePods(client))).toEqual(uidsOf(pods));
    expect((await client.get(type, named("web"))).status).toMatchObject({ replicas: 2, observedGeneration: 1 });
  });

  test("reports that its pods are refused, and recovers", async () => {
    const { client, clock } = await startTestCluster();
    await client.create(type, manifest(3, { serviceAccountName: "robot" }));
    await clock.advance(1000);
    expect(conditionsOf(await client.get(type, named("web")))).toEqual({ ReplicaFailure: "True FailedCreate" });
    expect(await eventsOf(client, "web")).toContainEqual(
      expect.stringMatching(/^FailedCreate: Error creating: .*"robot" not found/),
    );

    await client.create(ServiceAccounts, { metadata: named("robot") });
    await clock.advance(2000);
    expect(conditionsOf(await client.get(type, named("web")))).toEqual({});
    const [name] = namesOf(await activePods(client));
    expect(await eventsOf(client, "web")).toContain(`SuccessfulCreate: Created pod: ${name}`);

    await changeSpec(client, type, "web", { replicas: 0 });
    await clock.settle();
    expect(await eventsOf(client, "web")).toContain(`SuccessfulDelete: Deleted pod: ${name}`);
  });
});

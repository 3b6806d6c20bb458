import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import {
  activePods,
  changeSpec,
  changeTemplate,
  imageOf,
  listed,
  named,
  namesOf,
  uidsOf,
  workload,
} from "../../../test/support/workloads.ts";
import { ControllerRevisions, StatefulSets } from "../../api/types/apps-v1.ts";
import { PersistentVolumeClaims, Pods } from "../../api/types/core-v1.ts";

test("starts pods in order, each with its own identity", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  await client.create(
    StatefulSets,
    workload("db", { replicas: 2, serviceName: "peers", minReadySeconds: 10, ordinals: { start: 7 } }),
  );
  await clock.advance(9000);
  expect(namesOf(await activePods(client))).toEqual(["db-7"]);
  await clock.advance(2000);
  expect(await client.get(Pods, named("db-8"))).toMatchObject({
    metadata: { labels: { "statefulset.kubernetes.io/pod-name": "db-8", "apps.kubernetes.io/pod-index": "8" } },
    spec: { hostname: "db-8", subdomain: "peers" },
  });
  expect((await client.get(StatefulSets, named("db"))).status).toMatchObject({
    readyReplicas: 2,
    availableReplicas: 1,
  });
});

test("a partition holds the old template, even for a pod that is made again", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  const partitionAt = (partition) => ({ updateStrategy: { rollingUpdate: { partition } } });
  const imagesAfter = async (change) => {
    await change;
    await clock.advance(5000);
    return (await activePods(client)).map(imageOf).join(" ");
  };
  await imagesAfter(
    client.create(StatefulSets, workload("db", { replicas: 3, revisionHistoryLimit: 0, ...partitionAt(2) })),
  );
  expect(await imagesAfter(changeTemplate(client, StatefulSets, "db", { image: "app:2" }))).toBe("app:1 app:1 app:2");
  expect(await imagesAfter(client.delete(Pods, named("db-0")))).toBe("app:1 app:1 app:2");
  expect(await imagesAfter(changeSpec(client, StatefulSets, "db", partitionAt(0)))).toBe("app:2 app:2 app:2");

  const { status } = await client.get(StatefulSets, named("db"));
  expect(namesOf(await listed(client, ControllerRevisions))).toEqual([status.updateRevision]);
  expect(status).toMatchObject({ currentRevision: status.updateRevision, currentReplicas: 3, updatedReplicas: 3 });
});

test("adopts the pods and revisions of an orphaning predecessor", async () => {
  const { client, clock } = await startTestCluster({ nodes: 1 });
  const state = async () => uidsOf([...(await activePods(client)), ...(await listed(client, ControllerRevisions))]);
  await client.create(StatefulSets, workload("db", { replicas: 2 }));
  await clock.advance(1000);
  const before = await state();
  await client.delete(StatefulSets, named("db"), { propagationPolicy: "Orphan" });
  await clock.advance(1000);
  await client.create(StatefulSets, workload("db", { replicas: 2 }));
  await clock.advance(1000);
  expect([await state(), (await client.get(StatefulSets, named("db"))).status.updatedReplicas]).toEqual([before, 2]);
});

test.each([
  ["Retain", "Retain", ["data-db-0", "data-db-1"], ["data-db-0", "data-db-1"]],
  ["Delete", "Retain", ["data-db-0"], ["data-db-0"]],
  ["Retain", "Delete", ["data-db-0", "data-db-1"], []],
  ["Delete", "Delete", ["data-db-0"], []],
])("claims when scaled: %s, when deleted: %s", async (whenScaled, whenDeleted, afterScaling, afterDeletion) => {
  const { client, clock } = await startTestCluster();
  const claimsAfter = async (change) => {
    await change;
    await clock.advance(1000);
    const claims = await listed(client, PersistentVolumeClaims);
    return namesOf(claims.filter(({ metadata }) => !metadata.deletionTimestamp));
  };
  const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const spec = {
    replicas: 2,
    podManagementPolicy: "Parallel",
    volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
    persistentVolumeClaimRetentionPolicy: { whenScaled, whenDeleted },
  };
  expect(await claimsAfter(client.create(StatefulSets, workload("db", spec)))).toEqual(["data-db-0", "data-db-1"]);
  expect(await claimsAfter(changeSpec(client, StatefulSets, "db", { replicas: 1 }))).toEqual(afterScaling);
  expect(await claimsAfter(client.delete(StatefulSets, named("db")))).toEqual(afterDeletion);
});

import { expect, test } from "vitest";
import { startTestCluster } from "../../../test/support/cluster.ts";
import { watchBounds } from "../../../test/support/rollout-bounds.ts";
import {
  activePods,
  changeSpec,
  changeTemplate,
  conditionsOf,
  eventsOf,
  imageOf,
  listed,
  named,
  uidsOf,
  workload,
} from "../../../test/support/workloads.ts";
import { Deployments, ReplicaSets } from "../../api/types/apps-v1.ts";
import { nameWithHash, templateHash } from "../../rules/pod-template.ts";
import { REVISION } from "../../rules/revisions.ts";

const NEVER_STARTS = { image: "app:bad", schedulingGates: [{ name: "example.com/hold" }] };
const HEALTHY = { Available: "True MinimumReplicasAvailable", Progressing: "True NewReplicaSetAvailable" };

async function deploy(spec) {
  const cluster = await startTestCluster({ nodes: 1 });
  const { client, clock } = cluster;
  await client.create(Deployments, workload("web", spec));
  await clock.advance(1000);
  return {
    ...cluster,
    get: () => client.get(Deployments, named("web")),
    async change(spec, template) {
      if (template) await changeTemplate(client, Deployments, "web", template);
      else await changeSpec(client, Deployments, "web", spec);
      await clock.advance(5000);
    },
    /** Each set as `revision: image × replicas`. */
    async sets() {
      const describe = ({ metadata, spec }) =>
        `${metadata.annotations[REVISION]}: ${imageOf(spec.template)} × ${spec.replicas}`;
      return (await listed(client, ReplicaSets)).map(describe).sort();
    },
  };
}

test("numbers its revisions, reuses an old one, and prunes the rest", async () => {
  const { client, get, change, sets } = await deploy({ replicas: 2, revisionHistoryLimit: 2 });
  const [{ metadata }] = await listed(client, ReplicaSets);
  expect(await eventsOf(client, "web")).toEqual([
    `ScalingReplicaSet: Scaled up replica set ${metadata.name} from 0 to 2`,
  ]);
  for (const image of ["app:2", "app:3", "app:4", "app:2"]) await change({}, { image });
  expect(await sets()).toEqual(["3: app:3 × 0", "4: app:4 × 0", "5: app:2 × 2"]);
  const deployment = await get();
  expect(conditionsOf(deployment)).toEqual(HEALTHY);
  expect(deployment).toMatchObject({
    metadata: { generation: 5, annotations: { [REVISION]: "5" } },
    status: { observedGeneration: 5, replicas: 2, updatedReplicas: 2, availableReplicas: 2 },
  });
});

test("a stuck rollout keeps the old pods, scales in proportion, times out, and can be undone", async () => {
  const strategy = { rollingUpdate: { maxSurge: 3, maxUnavailable: 2 } };
  const { clock, get, change, sets } = await deploy({ replicas: 10, strategy, progressDeadlineSeconds: 60 });
  await change({}, NEVER_STARTS);
  expect(await sets()).toEqual(["1: app:1 × 8", "2: app:bad × 5"]);
  await change({ replicas: 15 });
  expect(await sets()).toEqual(["1: app:1 × 11", "2: app:bad × 7"]);
  await clock.advance(50_000);
  expect(conditionsOf(await get()).Progressing).toBe("True ReplicaSetUpdated");
  await clock.advance(10_000);
  expect(conditionsOf(await get()).Progressing).toBe("False ProgressDeadlineExceeded");
  await change({}, { image: "app:1" });
  expect(await sets()).toEqual(["2: app:bad × 0", "3: app:1 × 15"]);
  expect(conditionsOf(await get())).toEqual(HEALTHY);
});

test("a paused Deployment scales, and neither rolls nor times out", async () => {
  const { clock, get, change, sets } = await deploy({ progressDeadlineSeconds: 10 });
  await change({ paused: true });
  await change({}, { image: "app:2" });
  await change({ replicas: 3 });
  await clock.advance(20_000);
  expect([await sets(), conditionsOf(await get()).Progressing]).toEqual([["1: app:1 × 3"], "Unknown DeploymentPaused"]);
  await change({ paused: false });
  expect([await sets(), conditionsOf(await get())]).toEqual([["1: app:1 × 0", "2: app:2 × 3"], HEALTHY]);
});

test("Recreate never runs two versions at once", async () => {
  const cluster = await deploy({ replicas: 3, strategy: { type: "Recreate" } });
  const seen = await watchBounds(cluster, "app=web");
  await cluster.change({}, { image: "app:2" });
  expect((await activePods(cluster.client)).map(imageOf)).toEqual(["app:2", "app:2", "app:2"]);
  expect(seen).toMatchObject({ mostVersions: 1, fewestAvailable: 0 });
});

test("shows a ReplicaSet's failure as its own", async () => {
  const { get, change } = await deploy({});
  await change({}, { serviceAccountName: "missing" });
  expect(conditionsOf(await get()).ReplicaFailure).toBe("True FailedCreate");
});

test("adopts an orphaned ReplicaSet without restarting its pods", async () => {
  const { client, clock, sets } = await deploy({ replicas: 2 });
  const before = uidsOf(await activePods(client));
  await client.delete(Deployments, named("web"), { propagationPolicy: "Orphan" });
  await clock.advance(1000);
  await client.create(Deployments, workload("web", { replicas: 2 }));
  await clock.advance(1000);
  expect([await sets(), uidsOf(await activePods(client))]).toEqual([["1: app:1 × 2"], before]);
});

test("picks another name when its hash is taken", async () => {
  const { client, get, change } = await deploy({ paused: true });
  const name = nameWithHash("web", templateHash((await get()).spec.template));
  await client.create(ReplicaSets, { ...workload("other", { replicas: 0 }), metadata: named(name) });
  await change({ paused: false });
  expect((await get()).status).toMatchObject({ collisionCount: 1, availableReplicas: 1 });
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { startTestCluster } from "../../test/support/cluster.ts";
import { watchBounds } from "../../test/support/rollout-bounds.ts";
import { activePods, changeTemplate, imageOf, workload } from "../../test/support/workloads.ts";
import { DaemonSets, Deployments, StatefulSets } from "../api/types/apps-v1.ts";
import { isPodReady } from "../rules/pod-status.ts";

const SEED = 20300101;
const NODES = 5;

const limit = fc.oneof(
  fc.nat(3),
  fc.nat(100).map((percent) => `${percent}%`),
);
const isZero = (value) => Number.parseInt(value, 10) === 0;
const share = (value, total, round) =>
  typeof value === "number" ? value : round((Number.parseInt(value, 10) * total) / 100);

const deployments = fc
  .record({ replicas: fc.integer({ min: 1, max: 12 }), maxSurge: limit, maxUnavailable: limit })
  .filter(({ maxSurge, maxUnavailable }) => !(isZero(maxSurge) && isZero(maxUnavailable)))
  .map(({ replicas, ...rollingUpdate }) => {
    const surge = share(rollingUpdate.maxSurge, replicas, Math.ceil);
    const unavailable = share(rollingUpdate.maxUnavailable, replicas, Math.floor) || Number(surge === 0);
    return { spec: { replicas, strategy: { rollingUpdate } }, pods: replicas, surge, unavailable };
  });

const statefulSets = fc
  .record({
    replicas: fc.integer({ min: 1, max: 5 }),
    podManagementPolicy: fc.constantFrom("OrderedReady", "Parallel"),
  })
  .map((spec) => ({ spec, pods: spec.replicas, surge: 0, unavailable: 1 }));

const daemonSets = fc
  .tuple(
    fc.boolean(),
    limit.filter((value) => !isZero(value)),
  )
  .map(([isSurge, value]) => {
    const [maxSurge, maxUnavailable] = isSurge ? [value, 0] : [0, value];
    const [surge, unavailable] = [maxSurge, maxUnavailable].map((each) => share(each, NODES, Math.ceil));
    return {
      spec: { updateStrategy: { rollingUpdate: { maxSurge, maxUnavailable } } },
      pods: NODES,
      surge,
      unavailable,
    };
  });

const timing = fc.record({ minReadySeconds: fc.nat(3), startSeconds: fc.nat(3), changeAgainAfterMs: fc.nat(6000) });

test.each([
  { type: Deployments, cases: deployments, count: 6 },
  { type: StatefulSets, cases: statefulSets, count: 4 },
  { type: DaemonSets, cases: daemonSets, count: 5 },
])(
  `no $type.kind leaves its bounds, even when a rollout overtakes another (seed ${SEED})`,
  async ({ type, cases, count }) => {
    const cluster = await startTestCluster({ nodes: NODES });
    const { client, clock } = cluster;
    const samples = fc.sample(fc.tuple(cases, timing), { seed: SEED, numRuns: count });
    for (const [position, [{ spec, pods, surge, unavailable }, times]] of samples.entries()) {
      const name = `app-${position}`;
      const { minReadySeconds, startSeconds, changeAgainAfterMs } = times;
      const container = {
        readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: startSeconds, periodSeconds: 1 },
      };
      const enoughMs = (pods + 2) * (minReadySeconds + startSeconds + 2) * 1000;
      await client.create(type, workload(name, { ...spec, minReadySeconds }, { container }));
      await clock.advance(enoughMs);

      const seen = await watchBounds(cluster, `app=${name}`, { minReadySeconds });
      await changeTemplate(client, type, name, { image: "app:2", container });
      await clock.advance(changeAgainAfterMs);
      await changeTemplate(client, type, name, { image: "app:3", container });
      await clock.advance(enoughMs);

      const context = JSON.stringify({ spec, times });
      const ready = (await activePods(client)).filter((pod) => pod.metadata.labels.app === name && isPodReady(pod));
      expect(ready.map(imageOf), context).toEqual(Array(pods).fill("app:3"));
      expect(seen.changes, context).toBeGreaterThan(pods);
      expect(seen.mostPods, context).toBeLessThanOrEqual(pods + surge);
      expect(seen.fewestAvailable, context).toBeGreaterThanOrEqual(pods - unavailable);
    }
  },
);

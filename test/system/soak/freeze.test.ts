import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { Deployments } from "../../../src/api/types/apps-v1.ts";
import { Nodes, Pods } from "../../../src/api/types/core-v1.ts";
import { scratchDirectory } from "../../support/cluster.ts";
import { amount, report, SOAK_TIMEOUT_MS } from "../../support/soak.ts";
import { eventually } from "../support/host.ts";
import { availableReplicas, startServer, webDeployment } from "../support/server.ts";

const FROZEN_MS = 120_000;
/** Longer than a node's grace period, so that an expiry that was merely put off would show. */
const AWAKE_MS = 60_000;
const REPLICAS = 12;

test("a server that was frozen for two minutes evicts nothing", { timeout: SOAK_TIMEOUT_MS }, async () => {
  const speed = amount({ sample: 20, full: 1 });
  const fastTime = `--import=${new URL("../support/fast-time.mjs", import.meta.url)}`;
  const through = speed === 1 ? [] : ["env", `FLOTILLA_TEST_SPEED=${speed}`, `NODE_OPTIONS=${fastTime}`];
  const patience = { through, timeoutMs: 2 * FROZEN_MS };
  const { client, child, signal } = await startServer(await scratchDirectory(), ["--nodes", "3"], patience);
  // These pods go the moment that their node is in doubt, instead of five minutes later.
  const tolerations = [{ operator: "Exists", effect: "NoExecute", tolerationSeconds: 0 }];
  await client.create(Deployments, webDeployment({ replicas: REPLICAS, pod: { tolerations } }));
  await eventually(async () => expect(await availableReplicas(client)).toBe(REPLICAS));

  const alarms = new Set();
  const isReady = ({ status }) => status.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
  function judge({ type, object }) {
    if (type === "BOOKMARK") return;
    if (object.metadata.deletionTimestamp) alarms.add(`a ${object.kind} is deleted`);
    else if (!isReady(object) || object.spec.taints?.length) alarms.add(`a ${object.kind} is not ready`);
  }
  for (const type of [Pods, Nodes]) {
    const { resourceVersion } = await client.list(type);
    const watch = () => client.watch(type, { resourceVersion }, judge, signal);
    // A waking server closes a connection that looks idle by then. Watching again from the same point misses nothing.
    void watch()
      .catch(watch)
      .catch((error) => alarms.add(error.message));
  }

  child.kill("SIGSTOP");
  await sleep(FROZEN_MS / speed);
  child.kill("SIGCONT");
  await sleep(AWAKE_MS / speed);
  expect(await availableReplicas(client)).toBe(REPLICAS);
  expect([...alarms]).toEqual([]);
  report("freeze", { frozenMs: FROZEN_MS / speed, speed, pods: REPLICAS, alarms: alarms.size });

  // The same watches do see the eviction that a really silent node brings.
  const annotations = { "flotilla.dev/simulate-down": "true" };
  await client.patch(Nodes, { name: "node-1" }, { type: "merge", body: { metadata: { annotations } } });
  await eventually(() => expect([...alarms]).toContain("a Pod is deleted"), 120_000);
});

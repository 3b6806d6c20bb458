import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { isConflict, isExpired } from "../../../src/api/errors.ts";
import { Deployments } from "../../../src/api/types/apps-v1.ts";
import { ConfigMaps } from "../../../src/api/types/core-v1.ts";
import { systemClock } from "../../../src/environment/clock.ts";
import { randomBelow, seededRandom } from "../../../src/environment/random.ts";
import { firstImpossible } from "../../support/linearizability.ts";
import { watchBounds } from "../../support/rollout-bounds.ts";
import { amount, report, SOAK_SEED, SOAK_TIMEOUT_MS } from "../../support/soak.ts";
import { eventually } from "../support/host.ts";
import { WEB, webDeployment } from "../support/server.ts";
import { startThreeServers } from "../support/three-servers.ts";

const REGISTERS = ["r0", "r1", "r2"];
const [REPLICAS, SURGE, UNAVAILABLE] = [12, 2, 1];
const SWAPS_PER_PHASE = 15;
const refOf = (name) => ({ namespace: "default", name });

/** A client of whichever server it happens upon. */
class Roaming {
  resumes = 0;

  constructor(servers, random) {
    this.any = () => servers[randomBelow(random, servers.length)].client;
  }

  list(type, query) {
    return eventually(() => this.any().list(type, query));
  }

  /** Moves to another server twice a second and never lists again, so it sees each change or a hole where one was. */
  async watch(type, { resourceVersion, ...query }, receive, signal) {
    let last = resourceVersion;
    while (!signal.aborted) {
      const visit = new AbortController();
      const note = (event) => {
        if (visit.signal.aborted) return;
        last = event.object.metadata.resourceVersion;
        receive(event);
      };
      const watching = this.any().watch(type, { ...query, resourceVersion: last }, note, visit.signal);
      // A server that is down cannot answer, and one that has restarted says 410. If all do, the watcher falls behind.
      await Promise.race([watching, sleep(500)]).catch((error) => sleep(isExpired(error) ? 0 : 20));
      visit.abort();
      this.resumes++;
    }
  }
}

/** A register holds a `value` that is never written twice, and a `count` of the swaps that led to it. */
async function readRegister(client, name, history) {
  const start = performance.now();
  const object = await client.get(ConfigMaps, refOf(name));
  history.push({ type: "read", start, end: performance.now(), value: object.data.value });
  return object;
}

async function swapRegister(client, object, value, history) {
  const start = performance.now();
  const data = { value, count: String(Number(object.data.count) + 1) };
  const outcome = await client.update(ConfigMaps, { ...object, data }).then(
    () => "done",
    (error) => (isConflict(error) ? "conflict" : "unknown"),
  );
  history.push({ type: "swap", start, end: performance.now(), expected: object.data.value, value, outcome });
}

/** Keeps to one server for its reads and one for its swaps, so that a fault elsewhere does not hold it up. */
async function useRegisters(servers, [reading, swapping], histories, random, signal) {
  while (!signal.aborted) {
    const name = REGISTERS[randomBelow(random, REGISTERS.length)];
    // A read that fails tells nothing, so it has no place in the history.
    const object = await readRegister(servers[reading].client, name, histories[name]).catch(() => undefined);
    if (object) await swapRegister(servers[swapping].client, object, random.uuid(), histories[name]);
    await sleep(randomBelow(random, 100));
  }
}

/** A fault lasts until the others have worked through it, so that a slow machine makes the test longer and not weaker. */
async function untilProgress(histories) {
  const swaps = () =>
    Object.values(histories).flatMap((history) => history.filter(({ outcome }) => outcome === "done"));
  const goal = swaps().length + SWAPS_PER_PHASE;
  await eventually(() => expect(swaps().length).toBeGreaterThanOrEqual(goal), SOAK_TIMEOUT_MS);
}

async function beginRollout(roaming, version) {
  const strategy = { rollingUpdate: { maxSurge: SURGE, maxUnavailable: UNAVAILABLE } };
  const container = { readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: 1, periodSeconds: 1 } };
  const wanted = webDeployment({ version, replicas: REPLICAS, strategy, container });
  await eventually(() => roaming.any().apply(Deployments, wanted, { fieldManager: "test" }));
}

function untilRolledOut(roaming) {
  return eventually(async () => {
    const { metadata, status } = await roaming.any().get(Deployments, WEB);
    const counts = { replicas: REPLICAS, updatedReplicas: REPLICAS, availableReplicas: REPLICAS };
    expect(status).toMatchObject({ observedGeneration: metadata.generation, ...counts });
  }, SOAK_TIMEOUT_MS);
}

test("three servers on three etcd members stay consistent through kills and partitions", {
  timeout: 3 * SOAK_TIMEOUT_MS,
}, async () => {
  // A long fault outlasts the leader's Lease, so that another server takes over while the old leader still lives.
  const { rounds, longestMs } = amount({
    sample: { rounds: 1, longestMs: 3000 },
    full: { rounds: 6, longestMs: 24_000 },
  });
  const [schedule, random] = [seededRandom(SOAK_SEED), seededRandom(SOAK_SEED + 1)];
  const { servers, faults, logs } = await startThreeServers();
  const roaming = new Roaming(servers, random);
  const [load, watching] = [new AbortController(), new AbortController()];
  onTestFinished(() => [load, watching].forEach((each) => void each.abort()));

  await beginRollout(roaming, 0);
  for (const name of REGISTERS) {
    const register = { metadata: refOf(name), data: { value: "first", count: "0" } };
    await eventually(() => roaming.any().apply(ConfigMaps, register, { fieldManager: "test" }));
  }
  await untilRolledOut(roaming);
  const bounds = await watchBounds({ client: roaming, clock: systemClock, signal: watching.signal }, "app=web");
  const { resourceVersion } = await roaming.list(ConfigMaps, { namespace: "default" });
  const watched = servers.map(() => []);
  for (const events of watched) {
    const receive = ({ object }) => events.push({ ...object.data, ...object.metadata, managedFields: undefined });
    void roaming.watch(ConfigMaps, { namespace: "default", resourceVersion }, receive, watching.signal);
  }

  const histories = Object.fromEntries(REGISTERS.map((name) => [name, []]));
  const pairs = [0, 1, 2].flatMap((reading) => [0, 1, 2].map((swapping) => [reading, swapping]));
  const clients = pairs.map((pair) => useRegisters(servers, pair, histories, random, load.signal));
  let rollouts = 0;
  const rolling = (async () => {
    while (!load.signal.aborted) {
      await beginRollout(roaming, ++rollouts);
      await untilRolledOut(roaming);
    }
  })();

  for (let round = 0; round < rounds; round++) {
    for (const { inflict, leader } of faults) {
      const leading = round % 2 === 0 ? await leader() : -1;
      const anyone = randomBelow(schedule, servers.length);
      const leastMs = longestMs * (round === 0 ? 1 : schedule.fraction() ** 2);
      await inflict(leading === -1 ? anyone : leading, () => Promise.all([sleep(leastMs), untilProgress(histories)]));
      await untilProgress(histories);
    }
  }
  load.abort();
  await Promise.all([rolling, ...clients]);

  for (const name of REGISTERS) {
    const history = histories[name];
    const { data } = await eventually(() => readRegister(roaming.any(), name, history));
    expect(firstImpossible(history, "first"), name).toBeUndefined();
    // The same history with one stale read is rejected.
    expect(firstImpossible([...history, { ...history.at(-1), value: "first" }], "first")).toBeDefined();

    const everyCount = Array.from({ length: Number(data.count) }, (_, index) => index + 1);
    for (const events of watched) {
      const counts = () => events.filter((event) => event.name === name).map(({ count }) => Number(count));
      await eventually(() => expect(counts()).toEqual(everyCount));
    }
  }
  const versions = watched[0].map((event) => Number(event.resourceVersion));
  expect(versions).toEqual([...new Set(versions)].sort((a, b) => a - b));
  for (const events of watched) expect(events).toEqual(watched[0]);

  const operations = {};
  for (const { type, outcome = type } of Object.values(histories).flat())
    operations[outcome] = (operations[outcome] ?? 0) + 1;
  const terms = logs().match(/took the lead lease="kube-controller-manager"/g).length;
  const { resumes } = roaming;
  report("partitions", {
    faults: rounds * faults.length,
    operations,
    events: versions.length,
    resumes,
    terms,
    rollouts,
    bounds,
  });
  expect(Object.keys(operations).sort()).toEqual(["conflict", "done", "read", "unknown"]);
  expect(terms).toBeGreaterThan(1);
  expect(bounds).toMatchObject({ mostPods: REPLICAS + SURGE, fewestAvailable: REPLICAS - UNAVAILABLE });
  expect(logs().match(/^error.*/gm) ?? []).toEqual([]);
});

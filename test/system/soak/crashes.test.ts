import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { ConfigMaps, Nodes } from "../../../src/api/types/core-v1.ts";
import { ConnectionError } from "../../../src/client/http-transport.ts";
import { randomBelow, seededRandom } from "../../../src/environment/random.ts";
import { scratchDirectory } from "../../support/cluster.ts";
import { amount, report, SOAK_SEED, SOAK_TIMEOUT_MS } from "../../support/soak.ts";
import { spawnServer, startServer } from "../support/server.ts";

const WRITERS = 32;
const KEYS_PER_WRITER = 8;
const OURS = { namespace: "default", labelSelector: "ledger" };
const options = { timeout: SOAK_TIMEOUT_MS };

const versionOf = (object) => Number(object.metadata.resourceVersion);
const isCutOff = (error) => error instanceof ConnectionError || error.code === "ECONNRESET";

/** What the clients have been told, over all the lives of one data directory. */
class Ledger {
  /** By name, the object as it was last acknowledged. */
  acknowledged = new Map();
  /** By name, the write that was never answered: its data, or undefined for a deletion. Either outcome is right. */
  unanswered = new Map();
  /** What each resourceVersion has stood for. */
  meanings = new Map();
  /** The highest resourceVersion of any earlier life. */
  floor = 0;
  highest = 0;
  writes = 0;
  interrupted = 0;

  see(object) {
    const version = versionOf(object);
    const meaning = `${object.metadata.name} ${object.data.serial}`;
    expect(this.meanings.get(version) ?? meaning, `resourceVersion ${version} was reused`).toBe(meaning);
    this.meanings.set(version, meaning);
    this.highest = Math.max(this.highest, version);
  }

  /** Compares a restarted server's objects with every acknowledgement so far. */
  async audit(client) {
    const { items, resourceVersion } = await client.list(ConfigMaps, OURS);
    expect(Number(resourceVersion), "the store has gone back").toBeGreaterThanOrEqual(this.highest);
    const stored = new Map(items.map((object) => [object.metadata.name, object]));
    for (const name of new Set([...stored.keys(), ...this.acknowledged.keys()])) {
      const object = stored.get(name);
      const isUnanswered = this.unanswered.has(name) && this.unanswered.get(name)?.serial === object?.data.serial;
      if (isUnanswered) expect(object?.data).toEqual(this.unanswered.get(name));
      else expect(object, `the last acknowledged write to ${name}`).toEqual(this.acknowledged.get(name));
    }
    for (const object of items) this.see(object);
    this.interrupted += this.unanswered.size;
    this.acknowledged = stored;
    this.unanswered.clear();
    this.floor = this.highest = Number(resourceVersion);
  }

  /** Creates, updates or deletes one object. */
  async write(client, name, random) {
    const current = this.acknowledged.get(name);
    if (current && random.fraction() < 0.15) {
      this.unanswered.set(name, undefined);
      await client.delete(ConfigMaps, current.metadata);
      this.acknowledged.delete(name);
    } else {
      // From a fraction of a page of the store to several.
      const data = { serial: random.uuid(), padding: "x".repeat(2 ** randomBelow(random, 15)) };
      const metadata = { namespace: "default", name, labels: { ledger: "" } };
      this.unanswered.set(name, data);
      const written = await (current
        ? client.update(ConfigMaps, { ...current, data })
        : client.create(ConfigMaps, { metadata, data }));
      expect(versionOf(written), "a resourceVersion of an earlier life was dealt again").toBeGreaterThan(this.floor);
      this.see(written);
      this.acknowledged.set(name, written);
    }
    this.unanswered.delete(name);
    this.writes++;
  }
}

test("kill -9 under 32 writers loses no acknowledged write and reuses no resourceVersion", options, async () => {
  const kills = amount({ sample: 8, full: 200 });
  const [moments, choices] = [seededRandom(SOAK_SEED), seededRandom(SOAK_SEED + 1)];
  const dataDir = await scratchDirectory();
  const ledger = new Ledger();

  for (let round = 0; round < kills; round++) {
    const { client, signal, kill, child } = await startServer(dataDir);
    await ledger.audit(client);
    const write = async (_, writer) => {
      for (;;) await ledger.write(client, `w${writer}-${randomBelow(choices, KEYS_PER_WRITER)}`, choices);
    };
    // What a watcher has been shown counts as acknowledged too.
    const show = ({ type, object }) => (type === "ADDED" || type === "MODIFIED") && ledger.see(object);
    const watch = client.watch(ConfigMaps, { ...OURS, resourceVersion: String(ledger.floor) }, show, signal);
    const before = ledger.writes;
    const clients = Promise.allSettled([watch, ...Array.from({ length: WRITERS }, write)]);
    await vi.waitUntil(() => ledger.writes > before + WRITERS, { timeout: 60_000, interval: 5 });
    await sleep(randomBelow(moments, 400));
    await kill();
    expect(child.signalCode).toBe("SIGKILL");
    for (const { reason } of await clients)
      if (reason && !isCutOff(reason) && reason.name !== "AbortError") throw reason;
  }
  await ledger.audit((await startServer(dataDir)).client);
  expect(ledger.interrupted).toBeGreaterThan(kills);
  report("kill -9", { kills, acknowledged: ledger.writes, interrupted: ledger.interrupted });
});

test("kill -9 during the first start, and during the next, leaves a directory that starts", options, async () => {
  const directories = amount({ sample: 4, full: 40 });
  const random = seededRandom(SOAK_SEED);
  const parent = await scratchDirectory();
  /** Until it takes the lock, a server has touched nothing. */
  const untilLocked = (dataDir) => vi.waitUntil(() => existsSync(`${dataDir}/locks`), { timeout: 60_000, interval: 1 });

  const timed = spawnServer(`${parent}/timed`);
  await untilLocked(`${parent}/timed`);
  const lockedAtMs = performance.now();
  await timed.ready();
  const startMs = performance.now() - lockedAtMs;
  await timed.kill();

  const leftBehind = { "no store": 0, "a store": 0, "a kubeconfig": 0 };
  for (let index = 0; index < directories; index++) {
    const dataDir = `${parent}/${index}`;
    const first = spawnServer(dataDir);
    await untilLocked(dataDir);
    // Squared, because the files are made early on.
    await sleep(startMs * ((index + random.fraction()) / directories) ** 2);
    await first.kill();
    if (existsSync(`${dataDir}/kubeconfig`)) leftBehind["a kubeconfig"]++;
    else leftBehind[existsSync(`${dataDir}/store.mdb`) ? "a store" : "no store"]++;
    const second = spawnServer(dataDir);
    await sleep(2 * startMs * random.fraction());
    await second.kill();
    expect([first.child.signalCode, second.child.signalCode]).toEqual(["SIGKILL", "SIGKILL"]);

    const { client, kill, output } = await startServer(dataDir);
    await client.create(ConfigMaps, { metadata: { namespace: "default", name: "after" } });
    expect((await client.list(Nodes)).items).toHaveLength(1);
    await kill();
    expect(output.stderr).toBe("");
  }
  report("kill -9 while starting", { directories, leftBehind });
});

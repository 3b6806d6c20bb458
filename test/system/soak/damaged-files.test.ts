import { readFileSync, writeFileSync } from "node:fs";
import { open } from "lmdb";
import { expect, test } from "vitest";
import { createLogger } from "../../../src/environment/log.ts";
import { randomBelow, seededRandom } from "../../../src/environment/random.ts";
import { VirtualClock } from "../../../src/environment/virtual-clock.ts";
import { openStore } from "../../../src/store/open.ts";
import { Records } from "../../../src/store/records.ts";
import { scratchDirectory } from "../../support/cluster.ts";
import { amount, report, SOAK_SEED, SOAK_TIMEOUT_MS } from "../../support/soak.ts";
import { change } from "../../support/store-contract.ts";
import { spawnServer, startServer } from "../support/server.ts";

const PAGE_BYTES = 4096;
const options = { timeout: SOAK_TIMEOUT_MS };

function openIn(path, isNew = false) {
  const environment = { clock: new VirtualClock(), log: createLogger(() => {}, "error") };
  return openStore({ type: "embedded" }, { path, isNew }, new Records(), environment);
}

const stateOf = ({ cache }) =>
  [
    cache.revision,
    ...cache
      .all()
      .map(({ entry }) => entry.json.toString())
      .sort(),
  ].join();

/** Writes and removes objects of many sizes, which gives the file branches, overflow pages and free lists. */
async function churn(store, random, batches) {
  for (let batch = 0; batch < batches; batch++) {
    const names = new Set(Array.from({ length: 20 }, () => `n${randomBelow(random, 120)}`));
    const changes = [...names].map((name) => {
      const current = store.latest("things", `a/${name}`);
      const isRemoval = current && random.fraction() < 0.3;
      return change(name, isRemoval ? undefined : "x".repeat(2 ** randomBelow(random, 14)), current);
    });
    await store.commit(changes);
  }
}

/** Each gives a damaged copy. Most of a file is values and free pages, so some aim at what holds it together. */
function damages(random) {
  const below = (limit) => randomBelow(random, limit);
  const pageOf = (bytes) => PAGE_BYTES * below(bytes.length / PAGE_BYTES);
  const flip = (bytes, at) => bytes.fill(bytes[at] ^ (1 << below(8)), at, at + 1);
  const paste = (bytes, at, piece) => bytes.fill(piece, at, at + piece.length);
  const noise = (length) => Buffer.from(Array.from({ length }, () => below(256)));
  return Object.entries({
    "a bit anywhere": (bytes) => flip(bytes, below(bytes.length)),
    "a bit in a meta page": (bytes) => flip(bytes, PAGE_BYTES * below(2) + below(168)),
    "a bit in a page's header": (bytes) => flip(bytes, pageOf(bytes) + below(40)),
    "a bit at a page's end": (bytes) => flip(bytes, pageOf(bytes) + PAGE_BYTES - 1 - below(200)),
    "a sector of noise": (bytes) => paste(bytes, pageOf(bytes) + 512 * below(8), noise(512)),
    "a page of zeros": (bytes) => paste(bytes, pageOf(bytes), Buffer.alloc(PAGE_BYTES)),
    "a page in another's place": (bytes) => {
      const page = Buffer.from(bytes.subarray(pageOf(bytes)).subarray(0, PAGE_BYTES));
      return paste(bytes, pageOf(bytes), page);
    },
    "a missing end": (bytes) => bytes.subarray(0, below(2) ? pageOf(bytes) : below(bytes.length)),
  });
}

// A crash inside LMDB would end the test's own process, and so fail the run.
test("damage inside the file is refused by name, or was to nothing that is in use", options, async () => {
  const cases = amount({ sample: 240, full: 8000 });
  const random = seededRandom(SOAK_SEED);
  const directory = await scratchDirectory();
  const path = `${directory}/store.mdb`;
  const original = await openIn(directory, true);
  await churn(original, random, 30);
  const state = stateOf(original);
  await original.close();
  const whole = readFileSync(path);

  const kinds = damages(random);
  const outcomes = { refused: 0, harmless: 0 };
  for (let index = 0; index < cases; index++) {
    const [kind, damage] = kinds[index % kinds.length];
    const bytes = damage(Buffer.from(whole));
    const which = `case ${index}, ${kind}`;
    writeFileSync(path, bytes);
    const opened = await openIn(directory).catch((error) => error);
    if (opened instanceof Error) {
      expect(opened, which).toMatchObject({ name: "UserError", message: expect.stringContaining(path) });
      expect(readFileSync(path).equals(bytes), which).toBe(true);
      outcomes.refused++;
      continue;
    }
    expect(stateOf(opened) === state, which).toBe(true);
    await churn(opened, random, 3);
    await opened.close();
    const reopened = await openIn(directory).catch((error) => expect.unreachable(`${which}: ${error.message}`));
    expect(stateOf(reopened) === stateOf(opened), which).toBe(true);
    await reopened.close();
    outcomes.harmless++;
  }
  report("damaged files", { cases, ...outcomes });
  expect(Math.min(outcomes.refused, outcomes.harmless)).toBeGreaterThan(cases / 10);
});

test("flotilla up refuses a damaged or foreign file with a message, and leaves it as it is", options, async () => {
  const dataDir = await scratchDirectory();
  const [path, foreignPath] = [`${dataDir}/store.mdb`, `${await scratchDirectory()}/other.mdb`];
  await (await startServer(dataDir)).kill("SIGTERM");
  const whole = readFileSync(path);
  const foreign = open({ path: foreignPath });
  await foreign.put("theirs", "not ours");
  await foreign.close();

  const cases = [
    [whole.subarray(0, 3 * PAGE_BYTES), "it is truncated"],
    [Buffer.from(whole).fill(0xff, 2 * PAGE_BYTES), "it is damaged"],
    [readFileSync(foreignPath), "another program's database"],
  ];
  for (const [bytes, why] of cases) {
    writeFileSync(path, bytes);
    const { code, stderr } = await spawnServer(dataDir).done;
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(`Cannot open ${path}: `) });
    expect(stderr).toContain(why);
    expect(readFileSync(path).equals(bytes)).toBe(true);
  }
});

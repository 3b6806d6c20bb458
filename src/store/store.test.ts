import { describe, expect, onTestFinished, test } from "vitest";
import { scratchDirectory } from "../../test/support/cluster.ts";
import { change, testStoreContract } from "../../test/support/store-contract.ts";
import { createLogger } from "../environment/log.ts";
import { VirtualClock } from "../environment/virtual-clock.ts";
import { HISTORY_BYTES, HISTORY_EVENTS, HISTORY_MS } from "./collection.ts";
import { LocalStore } from "./local-store.ts";
import { openStore } from "./open.ts";
import { Records } from "./records.ts";

const quiet = () => ({ clock: new VirtualClock(), log: createLogger(() => {}, "error") });

async function open(type, environment = quiet(), directory = undefined) {
  const store = await openStore(
    { type },
    { path: directory ?? (await scratchDirectory()), isNew: true },
    new Records(),
    environment,
  );
  onTestFinished(() => store.close());
  return store;
}

describe.each(["memory", "embedded"])("the %s store", (type) => testStoreContract(() => open(type)));

test("history is bounded by count and by age", async () => {
  const environment = quiet();
  const store = await open("memory", environment);
  const things = store.cache.collection("things");
  const start = store.cache.revision;
  await Promise.all(Array.from({ length: HISTORY_EVENTS + 1 }, (_, index) => store.commit([change(`n${index}`, 1)])));
  expect(() => things.eventsAfter(start)).toThrow(/too old/);
  expect(things.eventsAfter(start + 1)).toHaveLength(HISTORY_EVENTS);
  await environment.clock.advance(HISTORY_MS + 1);
  const [last] = await store.commit([change("last", 1)]);
  expect(() => things.eventsAfter(last.revision - 2)).toThrow(/too old/);
  expect(things.eventsAfter(last.revision - 1)).toHaveLength(1);
});

test("history is bounded in bytes, so rewriting a large object cannot fill the heap", async () => {
  const store = await open("memory");
  const text = "x".repeat(HISTORY_BYTES / 64);
  const revisions = [];
  for (let count = 0; count < 70; count++) {
    const [entry] = await store.commit([change("large", text, store.latest("things", "a/large"))]);
    expect(entry.json.length).toBeGreaterThan(text.length);
    revisions.push(entry.revision);
  }
  const things = store.cache.collection("things");
  expect(things.eventsAfter(revisions.at(-64))).toHaveLength(63);
  expect(() => things.eventsAfter(revisions.at(-65))).toThrow(/too old/);
});

test("the embedded store reopens with the same objects and never reuses a revision", async () => {
  const directory = await scratchDirectory();
  const before = await openStore({ type: "embedded" }, { path: directory, isNew: true }, new Records(), quiet());
  const awkward = { big: 2n ** 62n, text: "é\u0000", 7: "a numeric key" };
  const kept = await before.commit([change("n".repeat(3000), awkward)]);
  const [doomed] = await before.commit([change("doomed", 1)]);
  const [gone] = await before.commit([change("doomed", undefined, doomed)]);
  await before.close();

  const after = await open("embedded", quiet(), directory);
  const things = after.cache.collection("things");
  expect(things.list().map(({ object }) => object)).toEqual([kept[0].object]);
  expect((await after.commit([change("new", 1)]))[0].revision).toBe(gone.revision + 1);
  expect(() => things.eventsAfter(doomed.revision)).toThrow(/too old/);
});

test("a failed batch fails the writes that built on it, and later ones succeed", async () => {
  const attempts = [];
  const write = () => new Promise((resolve, reject) => attempts.push({ resolve, reject }));
  const store = new LocalStore(quiet(), { revision: 1, read: () => [], write, close: async () => {} });
  const first = store.commit([change("x", 1)]);
  await expect.poll(() => attempts.length, { interval: 1 }).toBe(1);
  const second = store.commit([change("x", 2, store.latest("things", "a/x"))]);
  attempts[0].reject(new Error("No space left on device"));
  await expect(first).rejects.toThrow(/not stored: No space/);
  await expect(second).rejects.toThrow(/not stored/);
  expect(store.latest("things", "a/x")).toBeUndefined();

  const third = store.commit([change("x", 3)]);
  await expect.poll(() => attempts.length, { interval: 1 }).toBe(2);
  attempts[1].resolve();
  expect((await third)[0].object.data).toBe(3);
});

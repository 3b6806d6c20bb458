import { expect, test } from "vitest";
import { StaleWrite } from "../../src/store/store.ts";

const thing = (name, data) => ({ apiVersion: "v1", kind: "Thing", metadata: { name, namespace: "a" }, data });
export const change = (name, data, expected) => ({
  collection: "things",
  key: `a/${name}`,
  expected,
  object: data === undefined ? undefined : thing(name, data),
});
const names = (entries) => entries.map(({ object }) => object.metadata.name);

/** What every store must do. `open` gives an empty one. */
export function testStoreContract(open) {
  test("refuses a write that did not see the latest version", async () => {
    const store = await open();
    const [first] = await store.commit([change("x", 1)]);
    await store.commit([change("x", 2, first)]);
    await expect(store.commit([change("x", 3, first)])).rejects.toThrow(StaleWrite);
    await expect(store.commit([change("x", 3)])).rejects.toThrow(StaleWrite);
    expect(store.latest("things", "a/x").object.data).toBe(2);
  });

  test("makes all of a commit's changes or none", async () => {
    const store = await open();
    await store.commit([change("taken", 1)]);
    await expect(store.commit([change("free", 1), change("taken", 2)])).rejects.toThrow(StaleWrite);
    const [a, b] = await store.commit([change("a", 1), change("b", 1)]);
    expect(a.revision).toBe(b.revision);
    expect(names(store.cache.collection("things").list())).toEqual(["a", "b", "taken"]);
  });

  test("hides a write from readers until it is committed, and publishes it before acknowledging it", async () => {
    const store = await open();
    const things = store.cache.collection("things");
    const order = [];
    things.listen(({ type }) => order.push(type));
    const committed = store.commit([change("x", 1)]).then(() => order.push("acknowledged"));
    expect(things.get("a/x")).toBeUndefined();
    await committed;
    expect(order).toEqual(["ADDED", "acknowledged"]);
  });

  test("gives a deletion its own revision, and can undo it for a paged list", async () => {
    const store = await open();
    const things = store.cache.collection("things");
    const [x] = await store.commit([change("x", 1)]);
    const [gone] = await store.commit([change("x", undefined, x)]);
    await store.commit([change("later", 1)]);
    expect(gone.object.metadata.resourceVersion).toBe(String(x.revision + 1));
    const { keys, get } = things.snapshot("a", x.revision);
    expect(names(keys.map(get).filter(Boolean))).toEqual(["x"]);
  });

  test("lets exactly one of many racing writers win, and orders the rest", async () => {
    const store = await open();
    const revisions = [];
    store.cache.collection("things").listen(({ entry }) => revisions.push(entry.revision));
    const rivals = await Promise.allSettled(Array.from({ length: 20 }, (_, n) => store.commit([change("x", n)])));
    await Promise.all(Array.from({ length: 20 }, (_, n) => store.commit([change(`n${n}`, n)])));
    expect(rivals.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    expect(revisions).toEqual([...new Set(revisions)].sort((a, b) => a - b));
    expect(revisions).toHaveLength(21);
  });

  test("keeps long names, big integers and any text", async () => {
    const store = await open();
    const data = { big: 2n ** 62n, text: "é\u0000<", 7: "a numeric key" };
    const name = "n".repeat(3000);
    const [entry] = await store.commit([change(name, data)]);
    expect(store.latest("things", `a/${name}`).object.data).toEqual(data);
    await store.commit([change(name, undefined, entry)]);
    expect(store.cache.collection("things").size).toBe(0);
  });
}

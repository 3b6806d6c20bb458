import { expect, test } from "vitest";
import { startHousekeeping } from "../../../test/support/housekeeping.ts";
import { eventsOf } from "../../../test/support/workloads.ts";
import { ConfigMaps, Namespaces, Secrets } from "../../api/types/core-v1.ts";

const HOLD = ["example.com/hold"];
const FOREGROUND = { propagationPolicy: "Foreground" };

function referenceTo({ apiVersion, kind, metadata: { name, uid } }, blockOwnerDeletion = true) {
  return { apiVersion, kind, name, uid, blockOwnerDeletion };
}

async function start() {
  const cluster = await startHousekeeping();
  const { create, client } = cluster;
  return {
    ...cluster,
    add: (name, owners = [], metadata = {}) =>
      create(Secrets, name, { metadata: { ownerReferences: owners.map((owner) => referenceTo(owner)), ...metadata } }),
    left: async () => (await client.list(Secrets, { namespace: "default" })).items.map(({ metadata }) => metadata.name),
  };
}

test("an object goes with its last owner, and takes its own dependants along", async () => {
  const { add, create, find, left, remove } = await start();
  const [mother, father] = [await create(ConfigMaps, "mother"), await add("father")];
  await add("grandchild", [await add("child", [mother, father])]);
  await remove(ConfigMaps, "mother");
  expect((await find(Secrets, "child")).metadata.ownerReferences).toEqual([referenceTo(father)]);
  await remove(Secrets, "father");
  expect(await left()).toEqual([]);
});

test("foreground deletion waits for blocking descendants alone", async () => {
  const { add, left, merge, remove } = await start();
  const parent = await add("parent");
  await add("grandchild", [await add("child", [parent])], { finalizers: HOLD });
  await add("loose", [], { finalizers: HOLD, ownerReferences: [referenceTo(parent, false)] });
  await remove(Secrets, "parent", FOREGROUND);
  expect(await left()).toEqual(["child", "grandchild", "loose", "parent"]);
  await merge(Secrets, "grandchild", { metadata: { finalizers: null } });
  expect(await left()).toEqual(["loose"]);
});

test("foreground deletion gets round a cycle, but still waits for what hangs off it", async () => {
  const { add, left, merge, remove } = await start();
  const b = await add("b", [await add("a")]);
  await add("slow", [b], { finalizers: HOLD });
  await merge(Secrets, "a", { metadata: { ownerReferences: [referenceTo(await add("c", [b]))] } });
  await remove(Secrets, "a", FOREGROUND);
  expect(await left()).toEqual(["a", "b", "c", "slow"]);
  await merge(Secrets, "slow", { metadata: { finalizers: null } });
  expect(await left()).toEqual([]);
});

test("orphaning keeps the dependants and drops their references", async () => {
  const { add, find, left, remove } = await start();
  await add("child", [await add("parent")]);
  await remove(Secrets, "parent", { propagationPolicy: "Orphan" });
  expect(await left()).toEqual(["child"]);
  expect((await find(Secrets, "child")).metadata.ownerReferences).toBeUndefined();
});

test("an owner in another namespace, or a namesake, counts as absent", async () => {
  const { add, client, left } = await start();
  await add("foreign", [await add("abroad", [], { namespace: "kube-public" })]);
  const namesake = await add("namesake");
  await add("stale", [{ ...namesake, metadata: { name: "namesake", uid: "an-earlier-one" } }]);
  expect(await left()).toEqual(["namesake"]);
  expect(String(await eventsOf(client, "foreign"))).toContain("OwnerRefInvalidNamespace");
});

test("a reference that cannot be resolved never causes a deletion", async () => {
  const { add, clock, create, find, left, remove } = await start();
  await add("child", [{ apiVersion: "example.com/v1", kind: "Unknown", metadata: { name: "x", uid: "u" } }]);
  const ownerReferences = [referenceTo(await add("namespaced"))];
  await create(Namespaces, "wide", { metadata: { namespace: undefined, ownerReferences } });
  await remove(Secrets, "namespaced");
  await clock.advance(120_000);
  expect(await left()).toEqual(["child"]);
  expect((await find(Namespaces, "wide")).metadata.deletionTimestamp).toBeUndefined();
});

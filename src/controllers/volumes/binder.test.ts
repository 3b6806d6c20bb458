import { expect, test } from "vitest";
import { startHousekeeping } from "../../../test/support/housekeeping.ts";
import { eventsOf } from "../../../test/support/workloads.ts";
import {
  PersistentVolumeClaims as Claims,
  Nodes,
  Pods,
  PersistentVolumes as Volumes,
} from "../../api/types/core-v1.ts";
import { StorageClasses, VolumeAttributesClasses } from "../../api/types/storage-v1.ts";
import { discardedVolumes, VOLUME_ROOT_ANNOTATION } from "../../rules/local-volumes.ts";
import { SELECTED_NODE_ANNOTATION } from "../../rules/volumes.ts";

const accessModes = ["ReadWriteOnce"];
const claimSpec = { accessModes, resources: { requests: { storage: "1Gi" } } };
const flotillaNode = { annotations: { [VOLUME_ROOT_ANNOTATION]: "/volumes" } };
const AT_ONCE = { gracePeriodSeconds: 0 };

async function start() {
  const cluster = await startHousekeeping();
  const { create, find, merge } = cluster;
  return {
    ...cluster,
    addClaim: (name, spec) => create(Claims, name, { spec: { ...claimSpec, ...spec } }),
    addVolume: (name, storage, spec) =>
      create(Volumes, name, {
        metadata: { namespace: undefined },
        spec: { accessModes, capacity: { storage }, hostPath: { path: "/data" }, ...spec },
      }),
    phase: async (type, name) => (await find(type, name))?.status.phase,
    select: (name, node) => merge(Claims, name, { metadata: { annotations: { [SELECTED_NODE_ANNOTATION]: node } } }),
  };
}

test("claims that race for volumes get one each", async () => {
  const { addVolume, client, clock } = await start();
  for (const name of ["x", "y", "z"]) await addVolume(name, "2Gi");
  const drafts = [..."abcd"].map((name) => ({ metadata: { namespace: "default", name }, spec: claimSpec }));
  await Promise.all(drafts.map((draft) => client.create(Claims, draft)));
  await clock.advance(1000);
  const outcomes = (await client.list(Claims)).items.map(
    ({ spec, status }) => `${status.phase} ${spec.volumeName} ${status.capacity?.storage}`,
  );
  expect(outcomes.sort()).toEqual(["Bound x 2Gi", "Bound y 2Gi", "Bound z 2Gi", "Pending undefined undefined"]);
});

test("a retained volume is released, and serves again once its reference is cleared", async () => {
  const { addClaim, addVolume, merge, phase, remove } = await start();
  await addClaim("first");
  await addVolume("disk", "1Gi");
  await addClaim("second");
  await remove(Claims, "first");
  expect([await phase(Volumes, "disk"), await phase(Claims, "second")]).toEqual(["Released", "Pending"]);
  await merge(Volumes, "disk", { spec: { claimRef: null } });
  expect([await phase(Volumes, "disk"), await phase(Claims, "second")]).toEqual(["Bound", "Bound"]);
});

test("a claim that names a volume gets it only if it fits, and is Lost without it", async () => {
  const { addClaim, addVolume, client, merge, phase, remove } = await start();
  await addVolume("disk", "1Gi");
  await addClaim("greedy", { volumeName: "disk", resources: { requests: { storage: "2Gi" } } });
  expect(String(await eventsOf(client, "greedy"))).toContain("VolumeMismatch");
  await addClaim("modest", { volumeName: "disk" });
  await remove(Volumes, "disk");
  expect(await phase(Volumes, "disk")).toBe("Bound");
  await merge(Volumes, "disk", { metadata: { finalizers: null } });
  expect(await phase(Claims, "modest")).toBe("Lost");
});

test("a volume that nobody can delete fails", async () => {
  const { addClaim, addVolume, phase, remove } = await start();
  await addVolume("disk", "1Gi", { persistentVolumeReclaimPolicy: "Delete" });
  await addClaim("data");
  await remove(Claims, "data");
  expect(await phase(Volumes, "disk")).toBe("Failed");
});

test("an ephemeral claim is made for its pod, held while the pod exists, and goes with it", async () => {
  const { addPod, find, remove } = await start();
  await addPod("web", { volumes: [{ name: "scratch", ephemeral: { volumeClaimTemplate: { spec: claimSpec } } }] });
  await remove(Claims, "web-scratch");
  expect((await find(Claims, "web-scratch")).metadata.deletionTimestamp).toBeDefined();
  await remove(Pods, "web", { ...AT_ONCE, propagationPolicy: "Foreground" });
  expect([await find(Claims, "web-scratch"), await find(Pods, "web")]).toEqual([undefined, undefined]);
});

test("the default class comes with the first Flotilla node, and stays deleted", async () => {
  const { addClaim, addNode, find, remove } = await start();
  await addClaim("early");
  await addNode("foreign");
  expect(await find(StorageClasses, "local-path")).toBeUndefined();
  await addNode("a", flotillaNode);
  expect((await find(Claims, "early")).spec.storageClassName).toBe("local-path");
  await remove(StorageClasses, "local-path");
  await addNode("b", flotillaNode);
  expect(await find(StorageClasses, "local-path")).toBeUndefined();
});

test("the user's default class is not rivalled", async () => {
  const { addNode, create, find } = await start();
  const annotations = { "storageclass.kubernetes.io/is-default-class": "true" };
  await create(StorageClasses, "mine", {
    metadata: { namespace: undefined, annotations },
    provisioner: "example.com/disk",
  });
  await addNode("a", flotillaNode);
  expect(await find(StorageClasses, "local-path")).toBeUndefined();
});

test("a local-path volume is made on the selected node, and discarded unless retained", async () => {
  const { addClaim, addNode, client, find, merge, phase, remove, select } = await start();
  await addNode("a", flotillaNode);
  const [doomed, kept] = [await addClaim("doomed"), await addClaim("kept")].map(
    ({ metadata }) => `pvc-${metadata.uid}`,
  );
  await select("doomed", "missing");
  expect((await find(Claims, "doomed")).metadata.annotations[SELECTED_NODE_ANNOTATION]).toBeUndefined();
  expect((await client.list(Volumes)).items).toEqual([]);
  for (const name of ["doomed", "kept"]) await select(name, "a");
  expect(await phase(Claims, "doomed")).toBe("Bound");
  expect((await find(Volumes, doomed)).spec.hostPath).toEqual({
    path: `/volumes/${doomed}`,
    type: "DirectoryOrCreate",
  });
  await merge(Volumes, kept, { spec: { persistentVolumeReclaimPolicy: "Retain" } });
  for (const name of ["doomed", "kept"]) await remove(Claims, name);
  expect([await phase(Volumes, doomed), await phase(Volumes, kept)]).toEqual([undefined, "Released"]);
  await remove(Volumes, kept);
  expect(await find(Volumes, kept)).toBeUndefined();
  expect(discardedVolumes(await find(Nodes, "a"))).toEqual([doomed]);
});

test("an attributes class is held while a claim names it", async () => {
  const { addClaim, create, find, remove } = await start();
  const gold = { metadata: { namespace: undefined }, driverName: "example.com", parameters: { iops: "9" } };
  await create(VolumeAttributesClasses, "gold", gold);
  await addClaim("data", { volumeAttributesClassName: "gold" });
  await remove(VolumeAttributesClasses, "gold");
  expect(await find(VolumeAttributesClasses, "gold")).toBeDefined();
  await remove(Claims, "data");
  expect(await find(VolumeAttributesClasses, "gold")).toBeUndefined();
});

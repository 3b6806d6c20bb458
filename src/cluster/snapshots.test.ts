import { existsSync } from "node:fs";
import { readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../test/support/cluster.ts";
import { ConfigMaps } from "../api/types/core-v1.ts";
import { ClusterRoleBindings, ClusterRoles } from "../api/types/rbac-v1.ts";
import { SNAPSHOT_PATH } from "./snapshot-route.ts";
import { restoreSnapshot, saveSnapshot } from "./snapshots.ts";

const embeddedIn = (dataDir) => ({ dataDir, store: "embedded", components: [] });
const configMap = (name) => ({ metadata: { namespace: "default", name }, data: { text: "two\nlines" } });

async function saved(store) {
  const scratch = await scratchDirectory();
  const source = await startTestCluster({ store, components: [] });
  const object = await source.client.create(ConfigMaps, configMap("kept"));
  const file = join(scratch, "snapshot");
  if (store === "embedded") await source.stop();
  await saveSnapshot(file, embeddedIn(source.dataDir));
  return { source, object, file, target: embeddedIn(join(scratch, "restored")) };
}

test.each([
  ["a running cluster", "memory"],
  ["a stopped one", "embedded"],
])("a snapshot of %s restores its objects and its keys", async (_, store) => {
  const { source, object, file, target } = await saved(store);
  expect((await stat(file)).mode & 0o777).toBe(0o600);
  await restoreSnapshot(file, target);
  const restored = await startTestCluster(target);
  const withOldKeys = restored.remoteClient({ ...source.connection, server: restored.connection.server });
  expect(await withOldKeys.get(ConfigMaps, object.metadata)).toEqual(object);
  const from = { resourceVersion: object.metadata.resourceVersion };
  await expect(withOldKeys.watch(ConfigMaps, from, () => {}, restored.signal)).rejects.toMatchObject({ code: 410 });
});

test("a snapshot taken during writes holds an unbroken prefix of them", async () => {
  const { source, file, target } = await saved("memory");
  let isSaved = false;
  const saving = saveSnapshot(file, embeddedIn(source.dataDir)).then(() => (isSaved = true));
  for (let count = 0; !isSaved; count++) await source.client.create(ConfigMaps, configMap(`n-${1e6 + count}`));
  await saving;
  await restoreSnapshot(file, target);
  const { items } = await (await startTestCluster(target)).client.list(ConfigMaps, { namespace: "default" });
  const names = items.map(({ metadata }) => metadata.name).slice(1);
  expect(names.length).toBeGreaterThan(0);
  expect(names).toEqual(names.map((_, count) => `n-${1e6 + count}`));
});

test("a damaged snapshot is refused before the target exists, and so is a target in use", async () => {
  const { source, file, target } = await saved("embedded");
  const before = await readFile(join(source.dataDir, "store.mdb"));
  await expect(restoreSnapshot(file, embeddedIn(source.dataDir))).rejects.toThrow(/already holds a cluster/);
  expect((await readFile(join(source.dataDir, "store.mdb"))).equals(before)).toBe(true);

  const text = await readFile(file, "utf8");
  const cases = [
    [text.slice(0, text.length / 2), /checksum/],
    [text.replace("kept", "lost"), /checksum/],
    [text.replace("snapshot 1", "snapshot 2"), /Upgrade Flotilla/],
    ["", /not a Flotilla snapshot/],
  ];
  for (const [content, why] of cases) {
    await writeFile(file, content);
    await expect(restoreSnapshot(file, target)).rejects.toThrow(why);
  }
  expect(existsSync(target.dataDir)).toBe(false);
});

test("a directory that has lost its store does not start empty, and takes a snapshot in its place", async () => {
  const { source, object, file } = await saved("embedded");
  const place = embeddedIn(source.dataDir);
  await rm(join(source.dataDir, "store.mdb"));
  await expect(startTestCluster(place)).rejects.toThrow(/store.mdb: it is missing/);
  await restoreSnapshot(file, place);
  expect(await (await startTestCluster(place)).client.get(ConfigMaps, object.metadata)).toEqual(object);
});

test("a save that fails leaves no copy of the keys behind", async () => {
  const { dataDir } = await startTestCluster({ components: [] });
  const directory = await scratchDirectory();
  await expect(saveSnapshot(directory, embeddedIn(dataDir))).rejects.toThrow(/Cannot write/);
  expect(existsSync(`${directory}.unfinished`)).toBe(false);
});

test("reading every path is not enough to take a snapshot", async () => {
  const { client, clientAs } = await startTestCluster({ components: [] });
  const metadata = { name: "reader" };
  await client.create(ClusterRoles, { metadata, rules: [{ nonResourceURLs: ["*"], verbs: ["get"] }] });
  const roleRef = { apiGroup: ClusterRoles.group, kind: "ClusterRole", ...metadata };
  await client.create(ClusterRoleBindings, { metadata, roleRef, subjects: [{ kind: "User", ...metadata }] });
  await expect(clientAs("reader").getText(SNAPSHOT_PATH)).rejects.toThrow(/only a cluster administrator/);
});

import { randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../test/support/cluster.ts";
import { Secrets } from "../api/types/core-v1.ts";
import { readEncryptionKeys, seal, unseal } from "./encryption.ts";

const ref = { namespace: "default", name: "password" };
const data = { value: Buffer.from("correct horse battery staple").toString("base64") };
const newKey = () => randomBytes(32).toString("base64");

async function keyFile(text) {
  const path = join(await scratchDirectory(), "keys");
  await writeFile(path, text);
  return path;
}

async function opener() {
  const dataDir = await scratchDirectory();
  const open = async (...keys) => {
    const encryptionKeyFile = keys.length > 0 ? await keyFile(keys.join("\r\n")) : undefined;
    return startTestCluster({ dataDir, store: "embedded", components: [], encryptionKeyFile });
  };
  return { dataDir, open };
}

test("with a key, neither Secrets nor the cluster's keys reach the disk in the clear", async () => {
  const { dataDir, open } = await opener();
  const cluster = await open(newKey());
  await cluster.client.create(Secrets, { metadata: ref, data });
  await cluster.stop();
  const disk = await readFile(join(dataDir, "store.mdb"), "latin1");
  expect([disk.includes("kube-system"), disk.includes(data.value), disk.includes("PRIVATE KEY")]).toEqual([
    true,
    false,
    false,
  ]);
  await expect(open()).rejects.toThrow(/encrypted with a key that was not given/);
  await expect(open(newKey())).rejects.toThrow(/encrypted with a key that was not given/);
});

test("a start encrypts what was plain, and moves what was under an older key to the first", async () => {
  const { open } = await opener();
  const [older, newer] = [newKey(), newKey()];
  const plain = await open();
  await plain.client.create(Secrets, { metadata: ref, data });
  await plain.stop();
  for (const keys of [[older], [newer, older], [newer]]) {
    const cluster = await open(...keys);
    expect((await cluster.client.get(Secrets, ref)).data).toEqual(data);
    await cluster.stop();
  }
  await expect(open(older)).rejects.toThrow(/encrypted/);
});

test("a sealed record opens only under its own name", async () => {
  const keys = await readEncryptionKeys(await keyFile(`\ufeff# the current key\n${newKey()}\n`));
  const sealed = seal(keys[0], "secrets/a/x", Buffer.from("text"));
  expect(unseal(keys, "secrets/a/x", sealed).toString()).toBe("text");
  expect(() => unseal(keys, "secrets/b/x", sealed)).toThrow(/authenticate/);
});

test.each([
  ["", /holds no key/],
  [`${newKey()}\nhunter2\n`, /Line 2 of .* is not 32 bytes/],
])("a bad key file is refused", async (text, why) => {
  await expect(readEncryptionKeys(await keyFile(text))).rejects.toThrow(why);
});

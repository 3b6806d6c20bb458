import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory, startTestCluster } from "../../test/support/cluster.ts";

/** Changes the first key in the list of free pages. LMDB would open that, and ruin it with a later write. */
function withBadFreeList(whole) {
  const bytes = Buffer.from(whole);
  const pageSize = bytes.readUInt32LE(48);
  const meta = bytes.readBigInt64LE(152) > bytes.readBigInt64LE(pageSize + 152) ? 0 : pageSize;
  const nodes = Number(bytes.readBigInt64LE(meta + 88)) * pageSize + 24;
  bytes[nodes + bytes.readUInt16LE(nodes) + 11] ^= 8;
  return bytes;
}

test("a damaged or foreign data file is refused by name and left as it is", async () => {
  const options = { dataDir: await scratchDirectory(), store: "embedded", components: [] };
  await (await startTestCluster(options)).stop();
  const path = join(options.dataDir, "store.mdb");
  const whole = await readFile(path);
  const cases = [
    [Buffer.alloc(0), /truncated/],
    [whole.subarray(0, 1000), /truncated/],
    [whole.subarray(0, 16_384 * 3), /truncated/],
    [whole.subarray(0, whole.length - 5000), /truncated/],
    [withBadFreeList(whole), /damaged \(at page/],
    [Buffer.from("SQLite format 3\0".repeat(1000)), /not a Flotilla store/],
    [Buffer.from(whole.toString("latin1").replaceAll('"metadata":', "###########"), "latin1"), /damaged/],
  ];
  for (const [bytes, why] of cases) {
    await writeFile(path, bytes);
    const error = await startTestCluster(options).catch((failure) => failure);
    expect(error).toMatchObject({ name: "UserError", message: expect.stringContaining(path) });
    expect(error.message).toMatch(why);
    expect((await readFile(path)).equals(bytes)).toBe(true);
  }
});

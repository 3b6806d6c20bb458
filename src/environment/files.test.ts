import { stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory } from "../../test/support/cluster.ts";
import { makeDirectories } from "./files.ts";

test("missing parents are made, and a directory that exists is accepted", async () => {
  const path = join(await scratchDirectory(), "a", "b", "c");
  await Promise.all([makeDirectories(path, 0o700), makeDirectories(path, 0o700)]);
  expect((await stat(path)).mode & 0o777).toBe(0o700);
});

test("a file in the way is refused", async () => {
  const file = join(await scratchDirectory(), "file");
  await writeFile(file, "");
  await expect(makeDirectories(file, 0o700)).rejects.toMatchObject({ code: "EEXIST" });
  await expect(makeDirectories(join(file, "a", "b"), 0o700)).rejects.toMatchObject({ code: "ENOTDIR" });
});

test.runIf(process.platform === "linux")(
  "a file system that takes no directories is refused, not retried",
  async () => {
    await expect(makeDirectories("/proc/flotilla/data", 0o700)).rejects.toMatchObject({ code: "ENOENT" });
  },
);

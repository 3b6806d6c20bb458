import { mkdir, readdir, readFile, readlink, stat, symlink } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory } from "../../../test/support/cluster.ts";
import { writeAtomically } from "./atomic-writer.ts";
import { prepareHostPath } from "./host-volumes.ts";
import { plainSubPath } from "./sub-path.ts";

const filesOf = (texts) =>
  new Map(Object.entries(texts).map(([path, text]) => [path, { content: Buffer.from(text), mode: 0o440 }]));

test("a volume switches versions through one link, and only when its files differ", async () => {
  const directory = await scratchDirectory();
  const version = () => readlink(join(directory, "..data"));
  await writeAtomically(directory, filesOf({ old: "1", "deep/file": "1" }));
  const first = await version();
  await writeAtomically(directory, filesOf({ old: "1", "deep/file": "1" }));
  expect(await version()).toBe(first);

  await mkdir(join(directory, "nested-mount"));
  await writeAtomically(directory, filesOf({ "deep/file": "2", new: "2" }));
  expect((await readdir(directory)).sort()).toEqual(["..data", await version(), "deep", "nested-mount", "new"]);
  expect(await readFile(join(directory, "deep/file"), "utf8")).toBe("2");
  expect((await stat(join(directory, "new"))).mode & 0o777).toBe(0o440);
  await expect(writeAtomically(directory, filesOf({ "a/../../out": "" }))).rejects.toThrow("invalid path");
});

test("a subPath may follow links inside its volume, and none that leave it", async () => {
  const scratch = await scratchDirectory();
  const volume = join(scratch, "volume");
  await mkdir(join(volume, "real"), { recursive: true });
  await mkdir(join(scratch, "volume-two"));
  await symlink("real", join(volume, "inside"));
  await symlink("../volume-two", join(volume, "outside"));
  await plainSubPath(volume, "inside/new");
  expect(await readdir(join(volume, "real"))).toEqual(["new"]);
  await expect(plainSubPath(volume, "outside/new")).rejects.toThrow("leads outside its volume");
  await expect(plainSubPath(volume, "real/../..")).rejects.toThrow("without '..'");
  expect(await readdir(join(scratch, "volume-two"))).toEqual([]);
});

test("a hostPath is created or checked as its type says", async () => {
  const path = join(await scratchDirectory(), "thing");
  await expect(prepareHostPath({ path, type: "File" })).rejects.toThrow("is not a file");
  await prepareHostPath({ path, type: "FileOrCreate" });
  expect((await stat(path)).isFile()).toBe(true);
  await expect(prepareHostPath({ path, type: "DirectoryOrCreate" })).rejects.toThrow("is not a directory");
});

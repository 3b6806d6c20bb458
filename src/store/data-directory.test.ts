import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchDirectory } from "../../test/support/cluster.ts";
import { openDataDirectory } from "./data-directory.ts";

test.each([
  ["a short path", "data"],
  ["a path too long for a socket", "d".repeat(150)],
])("a directory with %s has one owner at a time", async (_, name) => {
  const directory = join(await scratchDirectory(), name);
  const first = await openDataDirectory(directory);
  await expect(openDataDirectory(directory)).rejects.toThrow(`process ${process.pid} holds its lock`);
  await first.release();
  await (await openDataDirectory(directory)).release();
  expect(await readdir(join(directory, "locks"))).toEqual([]);
});

test("of several that start together, at most one gets the lock", async () => {
  const directory = await scratchDirectory();
  const outcomes = await Promise.allSettled(Array.from({ length: 8 }, () => openDataDirectory(directory)));
  const winners = outcomes.filter(({ status }) => status === "fulfilled");
  expect(winners.length).toBeLessThanOrEqual(1);
  await winners[0]?.value.release();
});

test("a newer format is refused before anything is written", async () => {
  const directory = join(await scratchDirectory(), "data");
  await mkdir(directory);
  await writeFile(join(directory, "format"), "flotilla data format 999\n");
  await expect(openDataDirectory(directory)).rejects.toThrow(/has format 999.*Upgrade Flotilla/);
  expect(await readdir(directory)).toEqual(["format"]);
});

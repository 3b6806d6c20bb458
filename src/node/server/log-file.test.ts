import { appendFileSync, renameSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { scratchDirectory } from "../../../test/support/cluster.ts";
import { readLog } from "./log-file.ts";

const line = (second, text, tag = "F") => `2030-01-01T00:00:0${second}.5Z stdout ${tag} ${text}\n`;
const LOG = [
  line(1, "one"),
  line(2, "tw", "P"),
  line(3, "ö"),
  line(4, ""),
  line(5, "four  4"),
  "2030-01-01T00:00:06Z std",
].join("");

async function logFile(content) {
  const path = `${await scratchDirectory()}/0.log`;
  writeFileSync(path, content);
  return path;
}

async function read(path, query) {
  const chunks = [];
  for await (const chunk of readLog(path, query, () => false)) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

test.each([
  [{}, "one\ntwö\n\nfour  4\n"],
  [{ tailLines: 0 }, ""],
  [{ tailLines: 2 }, "\nfour  4\n"],
  [{ tailLines: 99 }, "one\ntwö\n\nfour  4\n"],
  [{ limitBytes: 5 }, "one\nt"],
  [{ sinceMs: Date.parse("2030-01-01T00:00:05Z") }, "four  4\n"],
  [{ timestamps: true, limitBytes: 71 }, "2030-01-01T00:00:01.500000000Z one\n2030-01-01T00:00:02.500000000Z twö\n"],
])("reading with %o", async (query, want) => {
  expect(await read(await logFile(LOG), query)).toBe(want);
});

test("the tail of a log is found across many blocks", async () => {
  const numbers = Array.from({ length: 9000 }, (_, index) => `${index}`);
  const path = await logFile(numbers.map((text) => line(1, text)).join(""));
  expect(await read(path, { tailLines: 5000 })).toBe(`${numbers.slice(4000).join("\n")}\n`);
});

test("a follower misses nothing across a rotation, and ends with the container", async () => {
  const path = await logFile(line(1, "first"));
  let isRunning = true;
  const reader = readLog(path, { follow: true }, () => isRunning);
  expect(String((await reader.next()).value)).toBe("first\n");

  renameSync(path, `${path}.1`);
  appendFileSync(`${path}.1`, line(2, "late"));
  writeFileSync(path, line(3, "last"));
  isRunning = false;
  let rest = "";
  for await (const chunk of reader) rest += chunk;
  expect(rest).toBe("late\nlast\n");
});

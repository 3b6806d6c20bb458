import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { restoreSnapshot } from "../../src/cluster/snapshots.ts";
import { FORMAT_VERSION } from "../../src/store/data-directory.ts";
import { SNAPSHOT_VERSION } from "../../src/store/snapshot-format.ts";
import { scratchDirectory } from "../support/cluster.ts";
import { expectOpens, RECORDED_FORMATS, recorded, TEST_KEY_FILE } from "./recordings.ts";

test("the formats that this release writes have been recorded", () => {
  expect(RECORDED_FORMATS).toEqual(expect.arrayContaining([String(FORMAT_VERSION), String(SNAPSHOT_VERSION)]));
});

// The keys in etcd are tried in test/system/etcd.test.ts.
describe.each(RECORDED_FORMATS)("format %s", (format) => {
  test("a data directory opens whole, as a working cluster", async () => {
    const dataDir = await scratchDirectory();
    await writeFile(join(dataDir, "format"), recorded(format, "format"));
    await writeFile(join(dataDir, "store.mdb"), recorded(format, "store.mdb.gz"));
    await expectOpens(format, { store: "embedded", dataDir });
  });

  test("so does a snapshot", async () => {
    const directory = await scratchDirectory();
    const [file, place] = [join(directory, "snapshot"), { store: "embedded", dataDir: join(directory, "data") }];
    await writeFile(file, recorded(format, "snapshot.gz"));
    await restoreSnapshot(file, { ...place, encryptionKeyFile: TEST_KEY_FILE });
    await expectOpens(format, place);
  });
});

import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { fleetPart } from "../src/apiserver/kinds/fleet/part.ts";
import { discover } from "../src/client/discovery.ts";
import { startTestCluster } from "./support/cluster.ts";

const PAGE = new URL("../docs/compatibility.md", import.meta.url);

/** The first two cells of a row hold groups and kinds. */
function kindsInRow(row) {
  const [, groups, kinds] = row.split("|");
  const names = [...kinds.matchAll(/`(\w+)`/g)].map(([, name]) => name);
  return groups.split(",").flatMap((group) => names.map((name) => `${group.trim()} ${name}`));
}

test("the compatibility page lists exactly the kinds that are served", async () => {
  const { client } = await startTestCluster({ components: [], parts: [fleetPart], nodes: 1 });
  const served = (await discover(client)).resources.map(({ type }) => `${type.group || "core"} ${type.kind}`);
  const section = (await readFile(PAGE, "utf8")).split("\n## ").find((text) => text.startsWith("Kinds"));
  const listed = section
    .split("\n")
    .filter((line) => line.startsWith("|"))
    .flatMap(kindsInRow);
  expect(listed.sort()).toEqual([...new Set(served)].sort());
});

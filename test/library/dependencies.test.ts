import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const ROOT = new URL("../../", import.meta.url);
const read = (path) => readFileSync(new URL(path, ROOT), "utf8");
/** A package that the bundle imports, at its start or on first use. */
const IMPORT = /(?:^import .*|^} from |\bimport\()"((?:@[\w-]+\/)?[\w-]+)(?:\/[^"]*)?"/gm;

test("an installation brings exactly the packages that the build imports", () => {
  const bundles = readdirSync(new URL("dist", ROOT)).filter((name) => name.endsWith(".js"));
  const imported = bundles.flatMap((name) => [...read(`dist/${name}`).matchAll(IMPORT)].map(([, from]) => from));
  expect([...new Set(imported)].sort()).toEqual(Object.keys(JSON.parse(read("package.json")).dependencies).sort());
});

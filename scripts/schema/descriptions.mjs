// Collects the text for `kubectl explain` from the comments in @kubernetes/client-node's typings. The text is not
// ours, so it goes only into the build's output, with that package's licence beside it.
import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PACKAGE = fileURLToPath(new URL("../../node_modules/@kubernetes/client-node", import.meta.url));
const TABLE = new URL("../../src/api/generated/schemas.json", import.meta.url);

/** A one-line comment, and the class or the property that follows it. */
const DOCUMENTED = /\/\*\*\n\s*\* (.*)\n\s*\*\/\n\s*(?:export declare class|'(\w+)')/g;

function capitalized(word) {
  return word[0].toUpperCase() + word.slice(1);
}

/** The typings call `io.k8s.api.core.v1.Pod` V1Pod, and add the group where that would be ambiguous: CoreV1Event. */
function readTypings(typeName) {
  const [group, version, name] = typeName.split(".").slice(-3).map(capitalized);
  const candidates = [group + version + name, version + name];
  const path = candidates.map((model) => join(PACKAGE, "dist/gen/models", `${model}.d.ts`)).find(existsSync);
  return path === undefined ? "" : readFileSync(path, "utf8");
}

/** The typings respell some fields: `default` is `_default`, and `x-kubernetes-map-type` has underscores. */
function letters(field) {
  return field.replace(/[^a-z0-9]/gi, "");
}

/** The typings escape quotes, and have a space for each line break. */
function restored(comment) {
  return comment.replace(/\\(["'\\])/g, "$1").replace(/(?<=[.:]) {2}(?=\S)/g, "\n\n");
}

/** The type's own description is under the empty name. */
function describeType(typeName, [, ...fieldRows]) {
  const comments = new Map();
  for (const [, comment, field = ""] of readTypings(typeName).matchAll(DOCUMENTED)) {
    comments.set(letters(field), restored(comment));
  }
  const fields = ["", ...fieldRows.map((row) => row.split(" ")[0])];
  return Object.fromEntries(fields.map((field) => [field, comments.get(letters(field))]));
}

/** Does nothing if the package is not installed; the documents then have no descriptions. */
export function writeDescriptions(outputDirectory) {
  if (!existsSync(PACKAGE)) return;
  const { types } = JSON.parse(readFileSync(TABLE, "utf8"));
  const descriptions = Object.entries(types).map(([name, rows]) => [name, describeType(name, rows)]);
  writeFileSync(join(outputDirectory, "descriptions.json"), JSON.stringify(Object.fromEntries(descriptions)));
  copyFileSync(join(PACKAGE, "LICENSE"), join(outputDirectory, "descriptions.LICENSE"));
}

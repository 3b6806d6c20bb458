import { DUMP_SCHEMA, defineScalarTag, dump, floatYaml11Tag, intYaml11Tag, type Schema } from "js-yaml";
import { stringifyJson } from "./json.ts";
import { DocumentBuilder } from "./yaml/documents.ts";
import { lineAt, YamlError } from "./yaml/error.ts";
import { parseText } from "./yaml/events.ts";
import { leadingJsonObjects } from "./yaml/json-stream.ts";
import { resolvePlain } from "./yaml/scalars.ts";

export { YamlError };

/** Files that were joined together can have one at the start of any line. */
const BYTE_ORDER_MARKS = /^\ufeff/gm;
const MAX_DUPLICATES_REPORTED = 100;

/** UTF-8, or UTF-16 if a byte-order mark says so, as PowerShell's `>` writes it. The mark is dropped. */
export function decodeText(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder("utf-16be").decode(bytes);
  return new TextDecoder().decode(bytes);
}

/** The documents of a manifest as kubectl reads them, without the empty ones. Values may share aliased parts. */
export function parseYamlDocuments(text: string): unknown[] {
  const { objects, end } = leadingJsonObjects(text);
  // Blank lines stand in for the JSON, so that an error after it still names the right line.
  const rest = "\n".repeat(lineAt(text, end) - 1) + text.slice(end).replace(BYTE_ORDER_MARKS, "");
  const { source, events } = parseText(rest);
  const documents = new DocumentBuilder(source, events).build();
  return objects.concat(documents.filter((document) => document !== null));
}

/** The first document, or null if there is none. */
export function parseYaml(text: string): unknown {
  return parseYamlDocuments(text)[0] ?? null;
}

/** For field validation: a message for each key that a map repeats, such as `line 7: key "name" already set in map`. */
export function yamlDuplicateKeys(text: string): string[] {
  const { source, events } = parseText(text);
  const builder = new DocumentBuilder(source, events);
  builder.build();
  return builder.duplicates
    .slice(0, MAX_DUPLICATES_REPORTED)
    .map(({ position, key }) => `line ${lineAt(source, position)}: key ${JSON.stringify(key)} already set in map`);
}

/** Writes one document that any reader of YAML 1.1 or 1.2 reads back as the same value. */
export function stringifyYaml(value: unknown): string {
  return dump(value, { schema: writingSchema(), noRefs: true, skipInvalid: true, seqNoIndent: true, lineWidth: -1 });
}

/** js-yaml quotes any string that one of its tags would claim, so its integer tag is widened to kubectl's numbers. */
function writingSchema(): Schema {
  const integer = defineScalarTag("tag:yaml.org,2002:int", {
    implicit: true,
    resolve: (text) => intYaml11Tag.resolve(text, false, intYaml11Tag.tagName),
    checkPattern: (text) => intYaml11Tag.checkPattern(text) || isNumberOnlyToKubectl(text),
    identify: (data: unknown) => typeof data === "bigint" || intYaml11Tag.identify(data),
    represent: stringifyJson,
  });
  return DUMP_SCHEMA.withTags(integer);
}

/** Such as `0X1F`, `0o7` or `1e3`. */
function isNumberOnlyToKubectl(text: string): boolean {
  const value = resolvePlain(text);
  const isNumber = typeof value === "number" || typeof value === "bigint";
  return isNumber && !floatYaml11Tag.checkPattern(text);
}

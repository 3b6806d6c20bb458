import { dump, type Event, parseEvents, YAMLException } from "js-yaml";
import { MAX_NESTING } from "./json.ts";
import { DocumentBuilder } from "./yaml/documents.ts";
import { YamlError } from "./yaml/error.ts";

export { YamlError };

export function decodeText(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder("utf-16le").decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder("utf-16be").decode(bytes);
  return new TextDecoder().decode(bytes);
}

export function parseYamlDocuments(text: string): unknown[] {
  return new DocumentBuilder(text, eventsOf(text)).build().filter((document) => document !== null);
}

export function parseYaml(text: string): unknown {
  return parseYamlDocuments(text)[0] ?? null;
}

function eventsOf(text: string): Event[] {
  try {
    return parseEvents(text, { maxDepth: MAX_NESTING + 2 });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw new YamlError((error.mark?.line ?? 0) + 1, error.reason);
  }
}

export function stringifyYaml(value: unknown): string {
  return dump(value, { noRefs: true, skipInvalid: true, seqNoIndent: true, lineWidth: -1 });
}

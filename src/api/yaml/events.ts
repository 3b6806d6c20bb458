import { type Event, parseEvents, YAMLException } from "js-yaml";
import { MAX_NESTING } from "../json.ts";
import { TOO_DEEP, YamlError } from "./error.ts";
import { toStrictYaml } from "./liberties.ts";

/** The events of a text, which point into `source`. That is the text, or a stricter one with the same lines. */
export type ParsedText = { readonly source: string; readonly events: readonly Event[] };

const TAB_IN_INDENTATION = /^[ -]*\t/;

export function parseText(text: string): ParsedText {
  let outcome = tryParse(text);
  if (outcome instanceof YAMLException) {
    if (outcome.reason.startsWith("nesting exceeded")) throw new YamlError((outcome.mark?.line ?? 0) + 1, TOO_DEEP);
    outcome = tryParse(toStrictYaml(text));
  }
  if (outcome instanceof YAMLException) throw explain(outcome, text);
  return outcome;
}

function tryParse(source: string): ParsedText | YAMLException {
  try {
    // The document and its innermost scalar each count as a level here.
    return { source, events: parseEvents(source, { maxDepth: MAX_NESTING + 2 }) };
  } catch (error) {
    if (error instanceof YAMLException) return error;
    throw error;
  }
}

function explain({ reason, mark }: YAMLException, text: string): YamlError {
  const lines = text.trimEnd().split(/\r\n?|\n/);
  const line = Math.min((mark?.line ?? 0) + 1, lines.length);
  if (reason.startsWith("tab ") || TAB_IN_INDENTATION.test(lines[line - 1] ?? "")) {
    return new YamlError(line, "found a tab character; YAML is indented with spaces");
  }
  const isUnclosed = reason === "deficient indentation";
  return new YamlError(line, isUnclosed ? "a quote or bracket that opens above this line is not closed" : reason);
}

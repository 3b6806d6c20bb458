import { ApiError } from "../errors.ts";
import { parseJson } from "../json.ts";

const STRING_OR_BRACE = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}]/g;

/** The JSON objects that a text starts with, one after another, and the position where something else begins. */
export function leadingJsonObjects(text: string): { readonly objects: unknown[]; readonly end: number } {
  const objects: unknown[] = [];
  let end = 0;
  if (!/^\s*\{/.test(text)) return { objects, end };
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(STRING_OR_BRACE)) {
    if (token === "{") depth++;
    if (token !== "}" || --depth > 0) continue;
    const object = tryParseJson(text.slice(end, index + 1));
    if (object === undefined) break;
    objects.push(object);
    end = index + 1;
  }
  return { objects, end };
}

function tryParseJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch (error) {
    // It may yet be YAML in flow style. If it is not, the YAML parser can name the line.
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}

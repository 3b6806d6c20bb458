import { parseJson } from "./json.ts";
import { isList, isRecord } from "./values.ts";

const MAX_DUPLICATES_REPORTED = 100;
const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const OPEN_LIST = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_LIST = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** An object (it has `keys`) or a list that the scan is inside, and where in it the scan is. */
type OpenValue = { readonly keys: Set<string> | undefined; key: string; index: number };

/** The paths of keys that an object repeats, such as `spec.containers[0].name`. `value` is what the text parses to. */
export function duplicateFields(text: string, value: unknown): string[] {
  // Parsing drops a repeated key, so if the value has as many as the text can hold, there was none.
  return mostKeysIn(text) === countKeys(value) ? [] : scanForDuplicates(text);
}

/** A key's colon follows its closing quote or white space. So does one in a string now and then, which makes this too high. */
function mostKeysIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf(":"); at !== -1; at = text.indexOf(":", at + 1)) {
    const before = text.charCodeAt(at - 1);
    if (before === QUOTE ? !isEscaped(text, at - 1) : before <= SPACE) count++;
  }
  return count;
}

function countKeys(value: unknown): number {
  let count = 0;
  if (isRecord(value)) {
    for (const key in value) count += 1 + countKeys(value[key]);
  } else if (isList(value)) {
    for (const item of value) count += countKeys(item);
  }
  return count;
}

function scanForDuplicates(text: string): string[] {
  const duplicates = new Set<string>();
  const open: OpenValue[] = [];
  let innermost: OpenValue | undefined;
  let expectsKey = false;
  for (let at = 0; at < text.length && duplicates.size < MAX_DUPLICATES_REPORTED; at++) {
    const character = text.charCodeAt(at);
    if (character === QUOTE) {
      const end = closingQuote(text, at);
      if (expectsKey && innermost?.keys !== undefined) {
        const written = text.slice(at + 1, end);
        innermost.key = written.includes("\\") ? String(parseJson(`"${written}"`)) : written;
        if (innermost.keys.has(innermost.key)) duplicates.add(pathOf(open));
        innermost.keys.add(innermost.key);
      }
      expectsKey = false;
      at = end;
    } else if (character === COMMA && innermost !== undefined) {
      innermost.index++;
      expectsKey = true;
    } else if (character === OPEN_OBJECT || character === OPEN_LIST) {
      innermost = { keys: character === OPEN_OBJECT ? new Set() : undefined, key: "", index: 0 };
      open.push(innermost);
      expectsKey = true;
    } else if (character === CLOSE_OBJECT || character === CLOSE_LIST) {
      open.pop();
      innermost = open.at(-1);
    }
  }
  return [...duplicates];
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    if (!isEscaped(text, at)) return at;
  }
  return text.length;
}

function isEscaped(text: string, at: number): boolean {
  let backslashes = 0;
  while (text.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++;
  return backslashes % 2 === 1;
}

function pathOf(open: readonly OpenValue[]): string {
  const path = open.map(({ keys, key, index }) => (keys ? `.${key}` : `[${index}]`)).join("");
  return path.startsWith(".") ? path.slice(1) : path;
}

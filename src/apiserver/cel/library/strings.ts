import type { RE2JS } from "re2js";
import { scanCost } from "../cost.ts";
import { type Overload, overload, type Pricing, SCANS } from "../overload.ts";
import { compilePattern } from "../patterns.ts";
import { CelList, fail } from "../values.ts";
import { codePointCount } from "./operators.ts";

const REWRITES: Pricing = { ...SCANS, size: (size) => size };
const REBUILDS: Pricing = { cost: (size) => scanCost(2 * size), size: (size) => size };
const MATCHES: Pricing = { cost: (size, pattern) => scanCost(size + 1) * Math.ceil(pattern / 4), size: (size) => size };
const TESTS_END: Pricing = { cost: (_, size) => scanCost(size) };
const REPLACES: Pricing = {
  cost: REBUILDS.cost,
  growth: (text: string, old: string, replacement: string) =>
    scanCost(text.split(old).length * Math.max(replacement.length - old.length, 0)),
};
const JOINS: Pricing = {
  growth: ({ items }: CelList, separator: string = "") =>
    scanCost(items.reduce((size: number, item) => size + String(item).length + separator.length + 1, 0)),
};
const ESCAPES = new Map(
  Object.entries({
    "\x07": "a",
    "\b": "b",
    "\f": "f",
    "\n": "n",
    "\r": "r",
    "\t": "t",
    "\v": "v",
    "\\": "\\",
    '"': '"',
  }),
);

/** Positions count code points, not UTF-16 units. */
export function stringLibrary(): Overload[] {
  return [
    overload(".contains(string, string): bool", (text: string, part: string) => text.includes(part), {
      cost: (size, partSize) => scanCost(size) * scanCost(partSize),
    }),
    overload(".startsWith(string, string): bool", (text: string, part: string) => text.startsWith(part), TESTS_END),
    overload(".endsWith(string, string): bool", (text: string, part: string) => text.endsWith(part), TESTS_END),
    overload(".charAt(string, int): string", charAt, { growth: (text: string) => Math.floor(text.length / 100) }),
    overload(".indexOf(string, string): int", indexOf, SCANS),
    overload(".indexOf(string, string, int): int", indexOf, SCANS),
    overload(".lastIndexOf(string, string): int", lastIndexOf, SCANS),
    overload(".lastIndexOf(string, string, int): int", lastIndexOf, SCANS),
    overload(
      ".lowerAscii(string): string",
      (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase()),
      REWRITES,
    ),
    overload(
      ".upperAscii(string): string",
      (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase()),
      REWRITES,
    ),
    overload(".trim(string): string", (text: string) => text.trim(), REWRITES),
    overload(".substring(string, int): string", substring, REWRITES),
    overload(".substring(string, int, int): string", substring, REWRITES),
    overload(".replace(string, string, string): string", replace, REPLACES),
    overload(".replace(string, string, string, int): string", replace, REPLACES),
    overload(".split(string, string): list<string>", split, REBUILDS),
    overload(".split(string, string, int): list<string>", split, { cost: REBUILDS.cost }),
    overload(".join(list<string>): string", join, JOINS),
    overload(".join(list<string>, string): string", join, JOINS),
    overload("strings.quote(string): string", quote, REWRITES),
    overload("matches(string, string): bool", matches, { cost: MATCHES.cost }),
    overload(".matches(string, string): bool", matches, { cost: MATCHES.cost }),
    overload(
      ".find(string, string): string",
      (text: string, source: string) => findAll(text, source, 1n).items[0] ?? "",
      MATCHES,
    ),
    overload(".findAll(string, string): list<string>", findAll, MATCHES),
    overload(".findAll(string, string, int): list<string>", findAll, MATCHES),
  ];
}

/** The UTF-16 offset of a position, which may be the string's end. */
function offsetOf(text: string, position: bigint): number {
  const count = codePointCount(text);
  if (position < 0 || position > count) fail(`index out of range: ${position}`);
  return count === text.length ? Number(position) : [...text].slice(0, Number(position)).join("").length;
}

function positionOf(text: string, offset: number): bigint {
  return BigInt(offset < 0 ? -1 : codePointCount(text.slice(0, offset)));
}

function charAt(text: string, position: bigint): string {
  const codePoint = text.codePointAt(offsetOf(text, position));
  return codePoint === undefined ? "" : String.fromCodePoint(codePoint);
}

function indexOf(text: string, part: string, from: bigint = 0n): bigint {
  if (from > codePointCount(text)) return -1n;
  return positionOf(text, text.indexOf(part, offsetOf(text, from)));
}

function lastIndexOf(text: string, part: string, from?: bigint): bigint {
  if (from !== undefined && from >= codePointCount(text) && part !== "") return -1n;
  return positionOf(text, text.lastIndexOf(part, from === undefined ? text.length : offsetOf(text, from)));
}

function substring(text: string, start: bigint, end?: bigint): string {
  if (end !== undefined && start > end) fail(`invalid substring range. start: ${start}, end: ${end}`);
  return text.slice(offsetOf(text, start), end === undefined ? undefined : offsetOf(text, end));
}

function piecesOf(text: string, separator: string): string[] {
  return separator === "" ? [...text] : text.split(separator);
}

/** Keeps at most `count` pieces, the last of which is all the rest. A negative count keeps them all. */
function limited(pieces: string[], separator: string, count: bigint): string[] {
  if (count < 0 || count >= pieces.length) return pieces;
  const last = Number(count) - 1;
  return last < 0 ? [] : [...pieces.slice(0, last), pieces.slice(last).join(separator)];
}

function split(text: string, separator: string, count: bigint = -1n): CelList {
  return new CelList(limited(piecesOf(text, separator), separator, count));
}

function replace(text: string, old: string, replacement: string, count: bigint = -1n): string {
  const pieces = old === "" ? ["", ...text, ""] : text.split(old);
  return limited(pieces, old, count < 0 ? count : count + 1n).join(replacement);
}

function join({ items }: CelList, separator: string = ""): string {
  return items.every((item) => typeof item === "string") ? items.join(separator) : fail("no such overload");
}

export function quote(text: string): string {
  return `"${Array.from(text, (character) => (ESCAPES.has(character) ? `\\${ESCAPES.get(character)}` : character)).join("")}"`;
}

function patternOf(source: string): RE2JS {
  const pattern = compilePattern(source);
  return typeof pattern === "string" ? fail(pattern) : pattern;
}

function matches(text: string, source: string): boolean {
  return patternOf(source).test(text);
}

function findAll(text: string, source: string, limit: bigint = -1n): CelList {
  const matcher = patternOf(source).matcher(text);
  const found: string[] = [];
  let previousEnd = -1;
  while ((limit < 0 || found.length < limit) && matcher.find()) {
    // An empty match right after another match does not count.
    if (matcher.end() !== previousEnd) found.push(matcher.group() ?? "");
    previousEnd = matcher.end();
  }
  return new CelList(found);
}

import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonRecords, mutated, resultOrRefusal } from "../../test/support/json-values.ts";
import { stringifyJson } from "./json.ts";
import { decodeText, parseYaml, parseYamlDocuments, stringifyYaml, yamlDuplicateKeys } from "./yaml.ts";

test.each([
  ["[0644, 0o644, 0x1F, 0b11, 089, 1_000, 1e3, .5, +1]", [420, 420, 31, 3, 89, 1000, 1000, 0.5, 1]],
  ["[yes, No, ON, off, y, N, oFF, 'yes', ~]", [true, false, true, false, true, false, "oFF", "yes", null]],
  ["[12:30, 2030-01-01, 1.2.3, 1e999, =]", ["12:30", "2030-01-01", "1.2.3", "1e999", "="]],
  ["9223372036854775807", 2n ** 63n - 1n],
  ["{1: a, no: b, 0644: c}", { 1: "a", false: "b", 420: "c" }],
  ["[!!binary aGk=, !!str 1, !!int '3', !custom 3]", ["hi", "1", 3, "3"]],
  ["a: 1\na: 2", { a: 2 }],
  [
    "- &b {p: 1, q: 1}\n- {p: 2, <<: *b, q: 3}",
    [
      { p: 1, q: 1 },
      { p: 1, q: 3 },
    ],
  ],
  ["<<: [{p: 1}, {p: 2, q: 2}]", { p: 1, q: 2 }],
  ["a: |\r\n  one\r\n  two\r\n", { a: "one\ntwo\n" }],
  ['args: [\n  apply, -f, -, "it\\\'s"\n]# done', { args: ["apply", "-f", "-", "it's"] }],
  ['- a: "one\ntwo"\n  b: |\n    c: [\n    -]', [{ a: "one two", b: "c: [\n-]\n" }]],
])("reads %j as kubectl does", (text, want) => {
  expect(parseYaml(text)).toEqual(want);
});

test("keeps __proto__ as a key", () => {
  expect(stringifyJson(parseYaml("<<: {__proto__: {a: 1}}"))).toBe('{"__proto__":{"a":1}}');
});

test.each([
  ["", []],
  ["---\n# nothing\n---\na: 1\n---\n---\n\ufeffb: 2\n", [{ a: 1 }, { b: 2 }]],
  ['{"a":"}"}{"b":2}\n\t{"c":3}\n---\nd: 4', [{ a: "}" }, { b: 2 }, { c: 3 }, { d: 4 }]],
  ["{a: 1}", [{ a: 1 }]],
])("splits %j into documents", (text, want) => {
  expect(parseYamlDocuments(text)).toEqual(want);
});

const levels = Array.from({ length: 12 }, (_, level) => `&l${level + 1} [${`*l${level},`.repeat(9)}]`);
const deepList = (inner) => "[".repeat(200) + inner + "]".repeat(200);

test.each([
  { name: "a tab", text: "a: 1\n---\nb:\n\tc: 1", line: 4, says: "tab" },
  { name: "an open bracket", text: "a: [1\nb: 2", line: 2, says: "not closed" },
  { name: "bad JSON after good", text: '{"a":\n1}\n{"b": [}', line: 3, says: "line 3" },
  { name: "an anchor from another document", text: "a: &x 1\n---\nb: *x", line: 3, says: "unknown anchor" },
  { name: "a value that holds itself", text: "&a [*a]", line: 1, says: "unknown anchor" },
  { name: "a template", text: "a: 1\nb: {{ .Values.b }}", line: 2, says: "template" },
  { name: "infinity", text: "a: .inf", line: 1, says: "no number" },
  { name: "an alias bomb", text: `[&l0 x, ${levels.join(",")}]`, line: 1, says: "excessive aliasing" },
  { name: "deep nesting", text: "[".repeat(100_000), line: 1, says: "max depth" },
  { name: "nesting by alias", text: `- &a ${deepList("")}\n- ${deepList("*a")}`, line: 2, says: "max depth" },
])("refuses $name", ({ text, line, says }) => {
  const error = { name: "YamlError", code: 400, line, message: expect.stringContaining(says) };
  expect(() => parseYamlDocuments(text)).toThrow(expect.objectContaining(error));
});

test("reports repeated keys, but not merged ones", () => {
  expect(yamlDuplicateKeys("<<: {a: 1}\na: 2\nb: 1\nb: 2")).toEqual(['line 4: key "b" already set in map']);
});

test("decodes by the byte-order mark", () => {
  const littleEndian = Buffer.from("\ufeffa: é", "utf16le");
  for (const bytes of [Buffer.from("\ufeffa: é"), littleEndian, Buffer.from(littleEndian).swap16()]) {
    expect(decodeText(bytes)).toBe("a: é");
  }
});

test("any object survives a round trip", () => {
  const property = fc.property(jsonRecords, (value) => {
    expect(stringifyJson(parseYaml(stringifyYaml(value)))).toBe(stringifyJson(value));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("damaged text is either parsed or refused with a 400", () => {
  const texts = fc.oneof(jsonRecords.map(stringifyYaml), jsonRecords.map(stringifyJson));
  const property = fc.property(mutated(texts), (text) => {
    expect([undefined, 400]).toContain(resultOrRefusal(() => parseYamlDocuments(text)).code);
  });
  fc.assert(property, { seed: 2, numRuns: 400 });
});

import { expect, test } from "vitest";
import { OBJECT_COST_LIMIT } from "./cost.ts";
import { fromJson } from "./json.ts";
import { compile } from "./program.ts";
import { DOUBLE, DYN, INT, listType, objectType } from "./types.ts";

const selfType = objectType({
  count: INT,
  ratio: DOUBLE,
  absent: INT,
  set: { ...listType(INT), listKeys: [] },
  any: DYN,
});
const self = fromJson({ count: 5, ratio: 1, set: [1, 2], any: { a: [1, "b"] } }, selfType);

function run(source, budget = { remaining: OBJECT_COST_LIMIT }) {
  const { program, error } = compile(source, { self: selfType });
  return program ? program.run({ self }, budget) : { type: "compile-error", message: error };
}

test.each([
  "self.count / 2 == 2 && self.ratio / 2.0 == .5 && 1 < 1.5",
  "self.absent == 1 || true",
  "!has(self.absent) && self.?absent.orValue(7) == 7",
  "[?self.?absent, 1] == [1] && {?'a': self.?absent} == {} && '[?' == '[' + '?'",
  "self.set == [2, 1] && [2, 1] != self.set && size(self.set + [2, 3]) == 3",
  "self.any.a.exists(x, type(x) == string)",
  "{'a': 1}.all(k, v, v > 0) && [5, 6].transformMap(i, v, v) == {0: 5, 1: 6}",
  "'h😀llo'.size() == 5 && 'h😀llo'.substring(1, 3) == '😀l' && 'a,b,c'.split(',', 2) == ['a', 'b,c']",
  "'%s: %d'.format([['a'], 2]) == '[\"a\"]: 2' && 'a1b22'.findAll('[0-9]+') == ['1', '22']",
  "[1, 2].isSorted() && [1, 2].sum() == 3 && sets.equivalent([1], [1, 1])",
  "string(timestamp('2030-01-01T00:00:00.5Z') + duration('1h1ns')) == '2030-01-01T01:00:00.500000001Z'",
  "timestamp('2030-01-01T03:00:00Z').getHours('America/New_York') == 22",
  "url('https://[::1]:80/a b?k=1').getHostname() == '::1' && !isURL('a/b')",
  "quantity('1Gi').isGreaterThan(quantity('1G')) && quantity('1.5k').asInteger() == 1500",
  "cidr('10.0.0.0/8').containsIP('10.1.1.1') && !isIP('01.2.3.4')",
  "format.dns1123Label().validate('A').hasValue()",
  "semver('1.0.0-2').isLessThan(semver('1.0.0-10')) && isSemver('v1', true)",
])("holds: %s", (source) => {
  expect(run(source)).toEqual({ type: "value", value: true });
});

const RUNAWAY = "[0,1,2,3,4,5,6,7,8,9].all(x, ".repeat(9).concat("true", ")".repeat(9));

test.each([
  ["self.", "compile-error", "Syntax error"],
  ["self.nothing", "compile-error", "undefined field 'nothing'"],
  ["self.count == 1.0", "compile-error", "no matching overload"],
  ["[1, 'a']", "compile-error", "expected type 'int'"],
  ["'a'.matches('(')", "compile-error", "invalid matches argument"],
  ["'%d'.format(['a'])", "compile-error", "invalid format argument"],
  ["self.absent == 1 && true", "error", "no such key: absent"],
  ["9223372036854775807 + self.count", "error", "integer overflow"],
  ["self.any.a + 1", "error", "no such overload"],
  [`${RUNAWAY} || true`, "too-costly", "cost limit"],
  [`['ab']${".map(x, x + x)".repeat(40)}`, "too-costly", "cost limit"],
  [`[1]${".map(x, [x, x])".repeat(40)} == [1]${".map(x, [x, x])".repeat(40)}`, "too-costly", "cost limit"],
])("fails, case %#", (source, type, message) => {
  expect(run(source)).toEqual({ type, message: expect.stringContaining(message) });
});

test("expressions share a budget", () => {
  const budget = { remaining: 5 };
  expect([run("self.count > 1", budget).type, run("self.count > 1", budget).type]).toEqual(["value", "out-of-budget"]);
});

test("a variable's name may have dots, unless a loop hides its start", () => {
  const { program } = compile("a.b == 1 && [{'b': 2}].all(a, a.b == 2)", { "a.b": INT });
  expect(program.run({ "a.b": 1n }, { remaining: 100 })).toEqual({ type: "value", value: true });
});

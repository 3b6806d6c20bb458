import fc from "fast-check";
import { expect, test } from "vitest";
import { formatSelector, matchesRequirements, matchesSelector, parseLabelSelector, requirementsOf } from "./labels.ts";

const labels = { app: "web", rank: "5", blank: "" };

test.each([
  ["", true],
  ["app=web, rank == 5", true],
  ["app!=web", false],
  ["missing!=web,missing notin (a)", true],
  ["app in (db, web)", true],
  ["blank=,blank in (),blank in (a,)", true],
  ["missing=", false],
  ["app,!missing", true],
  ["constructor", false],
  ["rank>4,rank<10", true],
  ["app>4", false],
])("%j matches: %s", (text, want) => {
  expect(matchesRequirements(parseLabelSelector(text), labels)).toBe(want);
});

test.each(["a,", "=b", "a b", "a in b", "a in (b", "a=b=c", "!a=b", "a>b", "a/b/c", "a=-"])("refuses %j", (text) => {
  expect(() => parseLabelSelector(text)).toThrow(expect.objectContaining({ code: 400 }));
});

test("no selector matches nothing, and an empty one everything", () => {
  expect(matchesSelector(undefined, labels)).toBe(false);
  expect(matchesSelector({}, undefined)).toBe(true);
});

test("formats in order of key", () => {
  const selector = { matchLabels: { b: "1" }, matchExpressions: [{ key: "a", operator: "NotIn", values: ["y", "x"] }] };
  expect(formatSelector(selector)).toBe("a notin (x,y),b=1");
});

test("a selector, its requirements and its text all match the same labels", () => {
  const key = fc.constantFrom("a", "in", "x.io/b", "constructor");
  const value = fc.constantFrom("", "1", "notin");
  const maps = fc.dictionary(key, value, { maxKeys: 2 });
  const expression = fc.oneof(
    fc.record({ key, operator: fc.constantFrom("In", "NotIn"), values: fc.array(value, { minLength: 1 }) }),
    fc.record({ key, operator: fc.constantFrom("Exists", "DoesNotExist") }),
  );
  const selectors = fc.record({ matchLabels: maps, matchExpressions: fc.array(expression, { maxLength: 2 }) });
  const property = fc.property(selectors, maps, (selector, actual) => {
    const want = matchesSelector(selector, actual);
    expect(matchesRequirements(requirementsOf(selector), actual)).toBe(want);
    expect(matchesRequirements(parseLabelSelector(formatSelector(selector)), actual)).toBe(want);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

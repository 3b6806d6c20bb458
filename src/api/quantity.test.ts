import fc from "fast-check";
import { expect, test } from "vitest";
import { canonicalQuantity, formatBytes, formatMillis, Quantity, toMillis, toUnits } from "./quantity.ts";

test.each([
  ["0.5", "500m"],
  ["1000m", "1"],
  ["1000", "1k"],
  ["1024Mi", "1Gi"],
  ["1.5Gi", "1536Mi"],
  ["0.5Ki", "512"],
  ["1.0001Ki", "1024102400u"],
  ["1e2", "100"],
  ["1E4", "10e3"],
  ["0.0000000001", "1n"],
  ["-0Gi", "0"],
  ["+1", "+1"],
  ["1.500", "1.500"],
  ["100Ei", "9223372036854775807"],
  ["1e999999998", "100e999999996"],
  ["1e-999999999", "1e-9"],
])("%s is stored as %s", (text, want) => {
  expect(canonicalQuantity(text)).toBe(want);
});

test.each(["", "1K", "1 Gi", "1GB", "1e", "1.2.3", "--1", "1e1.5"])("%j is malformed", (text) => {
  expect(canonicalQuantity(text)).toBeUndefined();
  expect(() => Quantity.parse(text)).toThrow(expect.objectContaining({ code: 400 }));
});

test("converts to and from numbers, rounding up", () => {
  expect([toMillis("0.0001"), toMillis("2"), toUnits("1500m"), toUnits("1Ki")]).toEqual([1, 2000, 2, 1024]);
  expect([formatMillis(1500), formatMillis(2000), formatBytes(3 * 2 ** 20)]).toEqual(["1500m", "2", "3Mi"]);
});

test("arithmetic is exact and keeps the first format", () => {
  expect(`${Quantity.parse("0.1").add(Quantity.parse("0.2"))}`).toBe("300m");
  expect(`${Quantity.ZERO.add(Quantity.parse("1Gi")).subtract(Quantity.parse("1Mi"))}`).toBe("1023Mi");
  expect(`${Quantity.parse("1Gi").multiply(1.5)}`).toBe("1536Mi");
  expect(Quantity.parse("9007199254740993").compare(Quantity.parse("9007199254740992"))).toBe(1);
});

const quantities = fc
  .tuple(
    fc.integer({ min: -99_999, max: 99_999 }),
    fc.constantFrom("", ".5", ".125", ".000", ".0000000007"),
    fc.constantFrom("", "n", "m", "k", "G", "E", "Ki", "Gi", "e4", "e-5"),
  )
  .map((parts) => Quantity.parse(parts.join("")));

test("text loses nothing, and sums obey the laws of arithmetic", () => {
  const property = fc.property(quantities, quantities, (a, b) => {
    expect(Quantity.parse(`${a}`).nanos).toBe(a.nanos);
    expect(Quantity.parse(`${a.add(a)}`).compare(a.multiply(2))).toBe(0);
    expect(a.add(b).subtract(b).compare(a)).toBe(0);
    expect(a.subtract(b).sign()).toBe(a.compare(b));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

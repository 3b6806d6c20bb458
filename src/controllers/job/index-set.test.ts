import fc from "fast-check";
import { expect, test } from "vitest";
import { IndexSet } from "./index-set.ts";

test("writes runs of three or more as ranges", () => {
  expect(IndexSet.parse("0-1,7", 10).with([2, 5, 8]).toString()).toBe("0-2,5,7,8");
});

test("forgets indexes beyond the end, and stays small for a huge Job", () => {
  expect(IndexSet.parse("1-5,9", 4).toString()).toBe("1-3");
  expect(
    IndexSet.parse("0-1999999999", 2e9 + 1)
      .gaps(2e9 + 1)
      .next().value,
  ).toBe(2e9);
});

test("behaves as a set of numbers", () => {
  const property = fc.property(fc.array(fc.nat(19)), (numbers) => {
    const set = IndexSet.parse(IndexSet.parse("", 20).with(numbers).toString(), 20);
    const absent = [...Array(20).keys()].filter((index) => !numbers.includes(index));
    expect([set.size, [...set.gaps(20)]]).toEqual([20 - absent.length, absent]);
    expect([numbers.every((index) => set.has(index)), absent.some((index) => set.has(index))]).toEqual([true, false]);
  });
  fc.assert(property, { seed: 1 });
});

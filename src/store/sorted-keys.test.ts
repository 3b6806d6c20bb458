import fc from "fast-check";
import { expect, test } from "vitest";
import { SortedKeys } from "./sorted-keys.ts";

test("holds what a set would, in order, whenever it is asked", () => {
  const steps = fc.array(fc.option(fc.constantFrom(..."abcdefgh")), { maxLength: 60, size: "max" });
  const property = fc.property(steps, (keys) => {
    const sorted = new SortedKeys();
    const model = new Set();
    for (const key of [...keys, null]) {
      if (key === null) {
        expect([sorted.size, sorted.sorted()]).toEqual([model.size, [...model].sort()]);
      } else if (model.delete(key)) {
        sorted.delete(key);
      } else {
        model.add(key);
        sorted.add(key);
      }
    }
  });
  fc.assert(property, { seed: 1 });
});

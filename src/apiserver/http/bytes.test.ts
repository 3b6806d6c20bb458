import fc from "fast-check";
import { expect, test } from "vitest";
import { joined, wholeIfUnder } from "./bytes.ts";

test("pieces keep their bytes, and are joined exactly when they are under the limit", () => {
  const property = fc.property(fc.array(fc.string()), fc.integer({ min: 1, max: 40 }), (texts, limit) => {
    const whole = texts.join("");
    const result = wholeIfUnder(limit, texts.map((text) => Buffer.from(text)).values());
    expect(Buffer.isBuffer(result)).toBe(whole.length < limit);
    expect(String(joined(result))).toBe(whole);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a long body is made no sooner than it is read", () => {
  let made = 0;
  function* pieces() {
    while (made < 10_000) yield Buffer.alloc(1024, made++);
  }
  const chunks = wholeIfUnder(4096, pieces());
  expect(made).toBe(4);
  expect(joined(chunks).length).toBe(10_000 * 1024);
});

import { expect, test } from "vitest";
import { linesOf } from "./event-lines.ts";

const [a, b] = ["1", "2"].map((text) => ({ json: Buffer.from(text) }));
const added = (content) => ({ type: "ADDED", content });

test("the very same events share their bytes", () => {
  expect(linesOf([added(a), added(b)])).toBe(linesOf([added(a), added(b)]));
});

test("events that differ in type, content or number do not", () => {
  const batches = [[added(a), added(b)], [added(a)], [{ type: "DELETED", content: a }], [added(a)], [added(b)]];
  expect(batches.map((events) => String(linesOf(events)))).toEqual([
    '{"type":"ADDED","object":1}\n{"type":"ADDED","object":2}\n',
    '{"type":"ADDED","object":1}\n',
    '{"type":"DELETED","object":1}\n',
    '{"type":"ADDED","object":1}\n',
    '{"type":"ADDED","object":2}\n',
  ]);
});

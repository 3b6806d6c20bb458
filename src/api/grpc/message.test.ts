import { expect, test } from "vitest";
import {
  boolean,
  bytes,
  enumeration,
  int64,
  integer,
  message,
  optional,
  repeated,
  string,
  stringMap,
  wrapped,
} from "./message.ts";

const Inner = message({ count: [1, integer] });
const Sample = message({
  count: [1, integer],
  name: [2, string],
  inner: [3, optional(Inner)],
  id: [4, int64],
  state: [5, enumeration("new", "old", "unknown")],
  user: [6, wrapped(integer)],
  labels: [7, stringMap],
  items: [8, repeated(Inner)],
  isSet: [9, boolean],
  data: [20, bytes],
});

test.each([
  [{ count: 150 }, "089601"],
  [{ count: -2 }, "08feffffffffffffffff01"],
  [{ count: 0 }, "0800"],
  [{ name: "é" }, "1202c3a9"],
  [{ inner: { count: 150 } }, "1a03089601"],
  [{ user: 0 }, "32020800"],
  [{ data: Buffer.of(255) }, "a20101ff"],
])("%o is %s on the wire", (value, hex) => {
  expect(Sample.encode(value).toString("hex")).toBe(hex);
  expect(Sample.decode(Buffer.from(hex, "hex"))).toMatchObject(value);
});

test("large ids, lists and any map key survive a round trip", () => {
  const value = {
    id: 2n ** 62n + 1n,
    state: "old",
    items: [{ count: 1 }, { count: 2 }],
    labels: JSON.parse('{"__proto__":"x"}'),
  };
  const decoded = Sample.decode(Sample.encode(value));
  expect(decoded).toMatchObject({ id: value.id, state: "old", items: value.items });
  expect(Object.entries(decoded.labels)).toEqual([["__proto__", "x"]]);
});

test("absent fields read as zero, and unlisted fields and enum values are tolerated", () => {
  const decoded = Sample.decode(Buffer.from("2809f80701", "hex"));
  expect(decoded).toMatchObject({ count: 0, name: "", inner: undefined, user: undefined, items: [], state: "unknown" });
});

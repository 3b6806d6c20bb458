import { expect, test } from "vitest";
import { Encoded } from "./encoded.ts";

const map = {
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "é", resourceVersion: "7" },
  data: { text: "x".repeat(10_000) },
};
const memoryOf = (encoded) => encoded.unversioned[0].buffer;

test("JSON that only the disk has asked for is let go, keeps its weight, and comes back the same", () => {
  const encoded = new Encoded(map);
  const [before, stored, weight] = [memoryOf(encoded), Buffer.concat(encoded.unversioned), encoded.encodedBytes];
  encoded.forgetUnreadJson();
  expect(encoded.encodedBytes).toBe(weight);
  expect(memoryOf(encoded)).not.toBe(before);
  expect(Buffer.concat(encoded.unversioned)).toEqual(stored);
  expect(JSON.parse(encoded.json)).toEqual(map);
});

test("JSON that has been read is kept", () => {
  const encoded = new Encoded(map);
  const { json } = encoded;
  encoded.forgetUnreadJson();
  expect(encoded.json).toBe(json);
});

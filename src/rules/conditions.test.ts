import { expect, test } from "vitest";
import { withCondition, withoutCondition } from "./conditions.ts";

const EARLIER = "2029-01-01T00:00:00Z";
const NOW = "2030-01-01T00:00:00Z";
const ready = { type: "Ready", status: "True", reason: "Fine", lastTransitionTime: EARLIER };
const other = { type: "Other", status: "False" };
const set = (condition) => withCondition([ready, other], condition, Date.parse(NOW));

test("an unchanged condition gives the same array", () => {
  const conditions = [ready, other];
  expect(withCondition(conditions, { type: "Ready", status: "True", reason: "Fine" }, 0)).toBe(conditions);
  expect(withoutCondition(conditions, "Missing")).toBe(conditions);
});

test("the transition time moves with the status and not with the reason", () => {
  expect(set({ ...ready, reason: "Better" })[0]).toEqual({ ...ready, reason: "Better" });
  expect(set({ ...ready, status: "False" })[0].lastTransitionTime).toBe(NOW);
});

test("a new condition goes last, and removing the only one leaves no list", () => {
  expect(set({ type: "New", status: "True" }).map(({ type }) => type)).toEqual(["Ready", "Other", "New"]);
  expect(withoutCondition([ready], "Ready")).toBeUndefined();
});

import { expect, test } from "vitest";
import { firstImpossible } from "./linearizability.ts";

const read = (start, end, value) => ({ type: "read", start, end, value });
const swap = (start, end, expected, value, outcome = "done") => ({
  type: "swap",
  start,
  end,
  expected,
  value,
  outcome,
});

test.each([
  ["a read that overlaps a swap sees either value", [swap(0, 9, "a", "b"), read(1, 2, "a"), read(3, 4, "b")]],
  ["one of two rivals wins", [swap(0, 5, "a", "b", "conflict"), swap(1, 9, "a", "c"), read(10, 11, "c")]],
  ["an unanswered swap never happens", [swap(0, 1, "a", "b", "unknown"), read(2, 3, "a")]],
  ["an unanswered swap happens much later", [swap(0, 1, "a", "b", "unknown"), read(2, 3, "a"), read(4, 5, "b")]],
])("linearizable: %s", (_, history) => expect(firstImpossible(history, "a")).toBeUndefined());

test.each([
  ["a stale read", [swap(0, 1, "a", "b"), read(2, 3, "a")]],
  ["a read that goes back", [swap(0, 9, "a", "b"), read(1, 2, "b"), read(3, 4, "a")]],
  ["a read of the future", [read(0, 1, "b"), swap(2, 3, "a", "b")]],
  ["two rivals that both win", [swap(0, 5, "a", "b"), swap(1, 6, "a", "c"), read(7, 8, "c")]],
  ["a conflict with nobody", [swap(0, 1, "a", "b", "conflict"), read(2, 3, "a")]],
  ["a refused swap that shows", [swap(0, 5, "a", "b", "conflict"), swap(0, 5, "a", "c"), read(6, 7, "b")]],
  ["an unanswered swap that is undone", [swap(0, 1, "a", "b", "unknown"), read(2, 3, "b"), read(4, 5, "a")]],
])("not linearizable: %s", (_, history) => expect(firstImpossible(history, "a")).toBeDefined());

import { expect, test } from "vitest";
import { childLifetime, onAbort } from "./lifetime.ts";

test("actions run once and in order, but for those that were called off", () => {
  const lifetime = childLifetime();
  const ran = [];
  const note = () => ran.push("repeated");
  onAbort(lifetime.signal, () => {
    ran.push("first");
    callOffLast();
  });
  const callOffOne = onAbort(lifetime.signal, note);
  onAbort(lifetime.signal, note);
  const callOffLast = onAbort(lifetime.signal, () => ran.push("last"));
  callOffOne();

  lifetime.abort();
  lifetime.abort();
  onAbort(lifetime.signal, () => ran.push("late"));
  expect(ran).toEqual(["first", "repeated", "late"]);
});

test("a child ends with its parent and for its reason, and never the other way round", () => {
  const parent = childLifetime();
  const [early, late] = [childLifetime(parent.signal), childLifetime(parent.signal)];
  early.abort("done");
  expect([parent.signal.aborted, late.signal.aborted]).toEqual([false, false]);

  parent.abort("stopping");
  const reasons = [early, late, childLifetime(parent.signal)].map(({ signal }) => signal.reason);
  expect(reasons).toEqual(["done", "stopping", "stopping"]);
});

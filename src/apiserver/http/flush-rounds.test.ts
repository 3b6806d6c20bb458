import { expect, test } from "vitest";
import { FlushRounds } from "./flush-rounds.ts";

test.each([1, 5])("streams with %i events each are flushed once and in order, late comers last", async (events) => {
  const rounds = new FlushRounds();
  const flushed = [];
  const flushing = (name, then) => () => {
    flushed.push(name);
    then?.();
    return events;
  };
  await new Promise((resolve) => {
    rounds.add(flushing("first", () => rounds.add(flushing("late", resolve))));
    for (let stream = 0; stream < 50; stream++) rounds.add(flushing(stream));
  });
  expect(flushed).toEqual(["first", ...Array(50).keys(), "late"]);
});

test.each([
  { streams: 20, turns: 1 },
  { streams: 200, turns: 10 },
  { streams: 4800, turns: 16 },
])("$streams streams are flushed over $turns turns of the event loop", async ({ streams, turns }) => {
  const rounds = new FlushRounds();
  let seen = 0;
  let isNewTurn = true;
  const flush = (resolve) => {
    if (isNewTurn) {
      seen++;
      isNewTurn = false;
      queueMicrotask(() => {
        isNewTurn = true;
      });
    }
    resolve();
    return 1;
  };
  await Promise.all(Array.from({ length: streams }, () => new Promise((resolve) => rounds.add(() => flush(resolve)))));
  expect(seen).toBe(turns);
});

import { expect, test } from "vitest";
import { FlushRounds } from "./flush-rounds.ts";

test("a stream that becomes due during a round, or in the rest after it, is flushed in the next", async () => {
  const rounds = new FlushRounds();
  const flushed = [];
  await new Promise((resolve) => {
    rounds.add(() => rounds.add(() => resolve(flushed.push("late"))));
    for (let stream = 0; stream < 50; stream++) rounds.add(() => flushed.push(stream));
  });
  expect(flushed).toEqual([...Array(50).keys(), "late"]);
});

test("only the very same pieces share their bytes", () => {
  const rounds = new FlushRounds();
  const [a, b, c] = ["a", "b", "c"].map((text) => Buffer.from(text));
  expect(rounds.join([a, b])).toBe(rounds.join([a, b]));
  expect([[a, c], [a, c, b], [a]].map((pieces) => String(rounds.join(pieces)))).toEqual(["ac", "acb", "a"]);
});

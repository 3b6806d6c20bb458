/**
 * Checks the history of one register. An operation has `start` and `end` times and is one of:
 *
 *     { type: "read", value }
 *     { type: "swap", expected, value, outcome: "done" | "conflict" | "unknown" }
 *
 * No two swaps write the same value, a client expects only values that it was shown, and the history ends with a read
 * that overlaps nothing that was answered. That makes a search needless: see `firstImpossible`.
 */

/** An unanswered swap may happen at any later time. One whose value nobody ever saw changed nothing that matters. */
function withoutUnknowns(history) {
  const seen = new Set(history.map((each) => (each.type === "read" ? each.value : each.expected)));
  return history.flatMap((operation) => {
    if (operation.outcome !== "unknown") return [operation];
    return seen.has(operation.value) ? [{ ...operation, outcome: "done", end: Number.POSITIVE_INFINITY }] : [];
  });
}

function observes(operation, value) {
  if (operation.type === "read") return operation.value === value;
  return operation.outcome === "conflict" && operation.expected !== value;
}

/**
 * Undefined if the history is linearizable; otherwise the register's value and the operation that cannot follow it.
 *
 * It builds the order one step at a time, from the operations that no other had ended before. One that fits and changes
 * nothing can always go first. Failing that, a value never returns, so at most one swap from it can ever be done.
 */
export function firstImpossible(history, initialValue) {
  const waiting = withoutUnknowns(history).sort((a, b) => b.start - a.start);
  const candidates = new Set();
  const earliestEnd = () => Math.min(...[...candidates].map(({ end }) => end));
  let value = initialValue;
  while (waiting.length + candidates.size > 0) {
    while (waiting.length > 0 && waiting.at(-1).start <= earliestEnd()) candidates.add(waiting.pop());
    const next =
      [...candidates].find((operation) => observes(operation, value)) ??
      [...candidates].find(({ outcome, expected }) => outcome === "done" && expected === value);
    if (next === undefined) return { value, operation: [...candidates].find(({ end }) => end === earliestEnd()) };
    if (next.outcome === "done") value = next.value;
    candidates.delete(next);
  }
  return undefined;
}

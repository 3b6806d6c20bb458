/** `["get" "list"]`, which is how Kubernetes' messages show a list. */
export function quotedList(values: readonly string[]): string {
  return `[${values.map((value) => JSON.stringify(value)).join(" ")}]`;
}

/** One problem as it is, and several in brackets. Undefined if there are none. */
export function listProblems(problems: readonly string[]): string | undefined {
  const distinct = [...new Set(problems)];
  return distinct.length > 1 ? `[${distinct.join(", ")}]` : distinct[0];
}

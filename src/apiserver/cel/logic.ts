import { CelError, type Value } from "./values.ts";

/**
 * CEL's "or" (`decisive` is true) and "and" (false) over any number of operands. One decisive operand settles the
 * result even if another failed: `error || true` is true.
 */
export function logically<T>(decisive: boolean, operands: Iterable<T>, evaluate: (operand: T) => Value): boolean {
  let failure: CelError | undefined;
  for (const operand of operands) {
    try {
      const value = evaluate(operand);
      if (value === decisive) return decisive;
      if (typeof value !== "boolean") failure ??= new CelError("no such overload");
    } catch (error) {
      if (!(error instanceof CelError)) throw error;
      failure ??= error;
    }
  }
  if (failure) throw failure;
  return !decisive;
}

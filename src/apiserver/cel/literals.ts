import type { Overload } from "./overload.ts";
import { CompileError, type Expression } from "./syntax.ts";
import type { CelType } from "./types.ts";
import { CelError, CelList, type Value } from "./values.ts";

const CONVERSIONS = new Set(["duration", "timestamp", "int", "uint", "double", "bool"]);
const TAKES_PATTERN = new Set(["matches", ".matches", ".find", ".findAll"]);
/** Stand-ins for the arguments of `format`, which can misuse one only by its type. */
const SAMPLES = new Map<string | undefined, Value>(Object.entries({ int: 0n, double: 0, string: "", bool: false }));

/** Tries a call on its literal argument, so that `duration("1x")` or a malformed pattern fails to compile. */
export function tryLiterals(
  { name, run }: Overload,
  args: readonly Expression[],
  types: ReadonlyMap<Expression, CelType>,
): void {
  const [first, second] = args;
  const literal = TAKES_PATTERN.has(name) ? second : first;
  if (literal?.is !== "literal") return;
  try {
    if (TAKES_PATTERN.has(name)) run("", literal.value, 0n);
    if (CONVERSIONS.has(name)) run(literal.value);
    if (name !== ".format" || second?.is !== "list") return;
    const samples = second.elements.map(({ value }) => SAMPLES.get(types.get(value)?.name));
    if (samples.every((sample) => sample !== undefined)) run(literal.value, new CelList(samples));
  } catch (error) {
    if (!(error instanceof CelError)) throw error;
    throw new CompileError(`invalid ${name.replace(/^\./, "")} argument: ${error.message}`, literal.offset);
  }
}

import { scanCost } from "./cost.ts";
import { type CelType, DYN } from "./types.ts";
import type { Value } from "./values.ts";

/** One implementation may serve signatures of several lengths, and so have optional parameters. */
type Argument = Value | undefined;

/** It is called only with values of the types in its signature, so it may declare its parameters as those. */
type Implementation = { run(...values: Argument[]): Value }["run"];

export type Pricing = {
  /** From the arguments' sizes: their real ones in a run, and their largest in an estimate. The default is 1. */
  cost?(...sizes: number[]): number;
  /** The largest result, for estimates. */
  size?(...sizes: number[]): number;
  /** Charged beside `cost`, by a function whose result can dwarf its arguments. */
  growth?(...values: Argument[]): number;
};

/** One signature of a function or an operator. A method's receiver is its first parameter. */
export type Overload = Pricing & {
  /** A method's name starts with a dot. */
  readonly name: string;
  readonly parameters: readonly CelType[];
  readonly result: CelType;
  readonly run: Implementation;
};

/** For a function that reads its first argument once. */
export const SCANS: Pricing = { cost: (size) => scanCost(size) };

/** `overload(".charAt(string, int): string", ...)` is a method of strings, and `"isIP(string): bool"` a function. */
export function overload(signature: string, run: Implementation, pricing: Pricing = {}): Overload {
  const [, name, parameters = "", result = ""] = /^(.+?)\((.*)\): (.+)$/.exec(signature) ?? [];
  if (name === undefined) throw new TypeError(`malformed signature: ${signature}`);
  return { name, parameters: parseTypes(parameters), result: parseTypes(result)[0] ?? DYN, run, ...pricing };
}

function parseTypes(text: string): CelType[] {
  const tokens = text.match(/[\w.]+|[<>]/g) ?? [];
  const readUntilClose = (): CelType[] => {
    const types: CelType[] = [];
    for (let token = tokens.shift(); token !== undefined && token !== ">"; token = tokens.shift()) {
      const name = token === "optional" ? "optional_type" : token;
      types.push(tokens[0] === "<" && tokens.shift() ? { name, parameters: readUntilClose() } : { name });
    }
    return types;
  };
  return readUntilClose();
}

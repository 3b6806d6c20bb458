import { type ASTNode, Environment, ParseError } from "@marcbachmann/cel-js";
import { Uint, type Value } from "./values.ts";

export type Call = {
  readonly is: "call";
  /** A function, an operator, or a method with a dot before its name and its receiver as the first argument. */
  readonly name: string;
  readonly args: readonly Expression[];
};

/** A macro that binds variables, such as `all` or `map`. Its last argument is the body, and one before it a filter. */
export type Comprehension = {
  readonly is: "comprehension";
  readonly name: string;
  readonly range: Expression;
  readonly variables: readonly string[];
  readonly filter: Expression | undefined;
  readonly body: Expression;
};

/** An item of a list literal, or with a key an entry of a map literal. One marked `?` is left out if it is empty. */
export type Element = { readonly key?: Expression; readonly value: Expression; readonly isOptional: boolean };

export type Expression = { readonly offset: number } & (
  | { readonly is: "literal"; readonly value: Value }
  | { readonly is: "name"; readonly name: string }
  | { readonly is: "field" | "optionalField" | "has"; readonly of: Expression; readonly field: string }
  | { readonly is: "index" | "optionalIndex"; readonly of: Expression; readonly key: Expression }
  | { readonly is: "list" | "map"; readonly elements: readonly Element[] }
  | { readonly is: "&&" | "||"; readonly left: Expression; readonly right: Expression }
  | { readonly is: "choice"; readonly test: Expression; readonly yes: Expression; readonly no: Expression }
  | Call
  | Comprehension
);

export class CompileError extends Error {
  readonly offset: number;

  constructor(message: string, offset: number) {
    super(message);
    this.offset = offset;
  }
}

/** For each macro and number of arguments, how many of those are variables. */
const MACRO_VARIABLES = new Map([
  ...["all", "exists", "exists_one", "map", "filter", "optMap", "optFlatMap"].map(withCount(2, 1)),
  ...["map"].map(withCount(3, 1)),
  ...["all", "exists", "exists_one", "existsOne"].map(withCount(3, 2)),
  ...["transformList", "transformMap", "transformMapEntry"].flatMap((name) => [3, 4].map((n) => withCount(n, 2)(name))),
]);

function withCount(argumentCount: number, variableCount: number): (name: string) => [string, number] {
  return (name) => [`${name}/${argumentCount}`, variableCount];
}

const MAX_SOURCE_LENGTH = 100_000;
const STRING_OR_COMMENT =
  /\b[rR](?:"""[\s\S]*?"""|'''[\s\S]*?'''|"[^"\n]*"|'[^'\n]*')|("""|'''|"|')(?:\\[\s\S]|[^\\])*?(?:\1|$)|\/\/.*/;
/** A `?` that opens an element, and a number that starts with its point. The parser knows neither. */
const UNPARSED = /(?<=(?:[,{]|(?:^|[^\w)\]}'"\s]|\bin)\s{0,80}\[)\s{0,80})\?|(?<![\w)\]])\.(?=\d)/;
const TOKENS = new RegExp(`${STRING_OR_COMMENT.source}|${UNPARSED.source}`, "g");
/** Stands where such a `?` stood. To the parser it is white space. */
const OPTIONAL_MARK = "\r";

let parser: Environment | undefined;

/** Throws a CompileError. */
export function parse(source: string): Expression {
  if (source.length > MAX_SOURCE_LENGTH) throw new CompileError("expression code point size exceeds limit", 0);
  const limits = { maxListElements: MAX_SOURCE_LENGTH, maxMapEntries: MAX_SOURCE_LENGTH };
  parser ??= new Environment({ enableOptionalTypes: true, limits });
  const plain = source.replaceAll(OPTIONAL_MARK, "\n").replace(TOKENS, (token) => {
    if (token === "?") return OPTIONAL_MARK;
    return token === "." ? "0." : token;
  });
  try {
    return convert(parser.parse(plain).ast);
  } catch (error) {
    if (error instanceof ParseError) throw new CompileError(`Syntax error: ${error.summary}`, error.range?.start ?? 0);
    throw error;
  }
}

function convert(node: ASTNode): Expression {
  const offset = node.pos;
  switch (node.op) {
    case "value":
      return { is: "literal", offset, value: literalOf(node.args, offset) };
    case "id":
      return { is: "name", offset, name: node.args };
    case ".":
    case ".?":
      return {
        is: node.op === "." ? "field" : "optionalField",
        offset,
        of: convert(node.args[0]),
        field: node.args[1],
      };
    case "[]":
    case "[?]": {
      const is = node.op === "[]" ? "index" : "optionalIndex";
      return { is, offset, of: convert(node.args[0]), key: convert(node.args[1]) };
    }
    case "list":
      return { is: "list", offset, elements: node.args.map((item) => ({ value: convert(item), ...markOf(item) })) };
    case "map": {
      const elements = node.args.map(([key, value]) => ({ key: convert(key), value: convert(value), ...markOf(key) }));
      return { is: "map", offset, elements };
    }
    case "&&":
    case "||":
      return { is: node.op, offset, left: convert(node.args[0]), right: convert(node.args[1]) };
    case "?:":
      return {
        is: "choice",
        offset,
        test: convert(node.args[0]),
        yes: convert(node.args[1]),
        no: convert(node.args[2]),
      };
    case "call":
      return functionCall(node.args[0], node.args[1].map(convert), offset);
    case "rcall":
      return methodCall(node.args[0], convert(node.args[1]), node.args[2].map(convert), offset);
    case "-_":
    case "!_":
      // The smallest int has no positive counterpart, so the sign is part of the literal.
      if (node.op === "-_" && node.args.op === "value" && typeof node.args.args === "bigint") {
        return { is: "literal", offset, value: literalOf(-node.args.args, offset) };
      }
      return { is: "call", offset, name: node.op, args: [convert(node.args)] };
    default:
      return { is: "call", offset, name: node.op === "in" ? "@in" : `_${node.op}_`, args: node.args.map(convert) };
  }
}

function markOf({ input, start }: ASTNode): { isOptional: boolean } {
  let before = start - 1;
  while (before > 0 && " \t\n(".includes(input.charAt(before))) before--;
  return { isOptional: input[before] === OPTIONAL_MARK };
}

function literalOf(value: Extract<ASTNode, { op: "value" }>["args"], offset: number): Value {
  if (typeof value === "bigint" && BigInt.asIntN(64, value) !== value) {
    throw new CompileError("invalid int literal", offset);
  }
  return value === null || typeof value !== "object" || value instanceof Uint8Array ? value : new Uint(value.value);
}

function functionCall(name: string, args: readonly Expression[], offset: number): Expression {
  const [argument] = args;
  if (name !== "has" || args.length !== 1) return { is: "call", offset, name, args };
  if (argument?.is !== "field") throw new CompileError("invalid argument to has() macro", offset);
  return { ...argument, is: "has" };
}

/** `cel.bind(x, a, b)` is `optional.of(a).optMap(x, b)`, unwrapped by a function that only some callers provide. */
function binding(variable: Expression, value: Expression, body: Expression, offset: number): Expression {
  const wrapped = methodCall("of", { is: "name", offset, name: "optional" }, [value], offset);
  return functionCall("cel.bind", [methodCall("optMap", wrapped, [variable, body], offset)], offset);
}

function methodCall(name: string, receiver: Expression, args: readonly Expression[], offset: number): Expression {
  const isBind = name === "bind" && receiver.is === "name" && receiver.name === "cel" && args.length === 3;
  if (isBind && args[0] && args[1] && args[2]) return binding(args[0], args[1], args[2], offset);
  const variableCount = MACRO_VARIABLES.get(`${name}/${args.length}`);
  const body = args.at(-1);
  if (variableCount === undefined || body === undefined) {
    return { is: "call", offset, name: `.${name}`, args: [receiver, ...args] };
  }
  const variables = args.slice(0, variableCount).map((variable) => {
    if (variable.is !== "name") throw new CompileError("argument must be a simple name", variable.offset);
    return variable.name;
  });
  if (variables[0] === variables[1]) throw new CompileError(`duplicate variable name: ${variables[0]}`, offset);
  const filter = args.length - variableCount === 2 ? args.at(-2) : undefined;
  return { is: "comprehension", offset, name, range: receiver, variables, filter, body };
}

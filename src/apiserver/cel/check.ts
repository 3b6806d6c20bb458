import { costSize } from "./cost.ts";
import { tryLiterals } from "./literals.ts";
import type { Overload } from "./overload.ts";
import { type Call, CompileError, type Comprehension, type Element, type Expression } from "./syntax.ts";
import {
  BOOL,
  bindParameter,
  type CelType,
  commonType,
  DYN,
  describeType,
  INT,
  listType,
  mapType,
  optionalType,
  parameterOf,
  STRING,
  substitute,
} from "./types.ts";
import { TypeValue, typeNameOf, type Value } from "./values.ts";

export type Functions = ReadonlyMap<string, readonly Overload[]>;
type Scope = ReadonlyMap<string, CelType>;

/** The overloads that a call may mean, and its arguments without any namespace such as the `sets` of `sets.contains`. */
export type Resolved = { readonly overloads: readonly Overload[]; readonly args: readonly Expression[] };

/** What checking finds out, for the estimate and for the run. */
export type Checked = {
  readonly types: ReadonlyMap<Expression, CelType>;
  readonly calls: ReadonlyMap<Expression, Resolved>;
  /** The names that stand for a type. */
  readonly constants: ReadonlyMap<Expression, Value>;
  /** The selections, such as `authorizer.requestResource`, that are the name of one variable. */
  readonly dottedVariables: ReadonlyMap<Expression, string>;
  readonly usedNames: ReadonlySet<string>;
};

const TYPE_NAMES = new Map([
  ...["bool", "int", "uint", "double", "string", "bytes", "list", "map", "type", "null_type", "optional_type"].map(
    (name): [string, string] => [name, name],
  ),
  ["google.protobuf.Timestamp", "timestamp"],
  ["google.protobuf.Duration", "duration"],
  ["net.IP", "net.IP"],
  ["net.CIDR", "net.CIDR"],
]);
const PREDICATES = new Set(["all", "exists", "exists_one", "existsOne", "filter"]);

/** Works out every part's type, or throws a CompileError. */
export class Checker implements Checked {
  readonly types = new Map<Expression, CelType>();
  readonly calls = new Map<Expression, Resolved>();
  readonly constants = new Map<Expression, Value>();
  readonly dottedVariables = new Map<Expression, string>();
  readonly usedNames = new Set<string>();
  readonly #functions: Functions;
  /** The arguments of `format` are the one list whose items may differ in type. */
  #allowsMixed = false;

  constructor(functions: Functions) {
    this.#functions = functions;
  }

  check(expression: Expression, scope: Scope): CelType {
    const type = this.#typeOf(expression, scope);
    this.types.set(expression, type);
    return type;
  }

  #typeOf(node: Expression, scope: Scope): CelType {
    const dotted = dottedName(node) ?? "";
    if (node.is === "field" && scope.has(dotted)) {
      this.dottedVariables.set(node, dotted);
      return this.#typeOf({ is: "name", name: dotted, offset: node.offset }, scope);
    }
    const typeName = TYPE_NAMES.get(dotted);
    if (typeName !== undefined && !(node.is === "name" && scope.has(node.name))) {
      this.constants.set(node, new TypeValue(typeName));
      return { name: "type" };
    }
    switch (node.is) {
      case "literal":
        return { name: typeNameOf(node.value), maxSize: costSize(node.value) };
      case "name":
        this.usedNames.add(node.name);
        return scope.get(node.name) ?? refuse(node, `undeclared reference to '${node.name}' (in container '')`);
      case "field":
      case "optionalField":
      case "has": {
        const type = throughOptional(node, this.check(node.of, scope), (of) => fieldType(node, of, node.field));
        return node.is === "has" ? BOOL : type;
      }
      case "index":
      case "optionalIndex": {
        const key = this.check(node.key, scope);
        return throughOptional(node, this.check(node.of, scope), (of) => indexedType(node, of, key));
      }
      case "list":
        return { ...listType(this.#elementType(node.elements, scope)), maxSize: node.elements.length };
      case "map": {
        const keys = node.elements.flatMap(({ key }) => (key ? { value: key, isOptional: false } : []));
        const type = mapType(this.#elementType(keys, scope), this.#elementType(node.elements, scope));
        return { ...type, maxSize: node.elements.length };
      }
      case "&&":
      case "||":
        this.#expectBool(node.left, scope);
        return this.#expectBool(node.right, scope);
      case "choice": {
        const [test, yes, no] = [this.check(node.test, scope), this.check(node.yes, scope), this.check(node.no, scope)];
        return (commonType(test, BOOL) && commonType(yes, no)) ?? noOverload(node, "_?_:_", [test, yes, no]);
      }
      case "call":
        return this.#call(node, scope);
      case "comprehension":
        return this.#comprehension(node, scope);
    }
  }

  #expectBool(node: Expression, scope: Scope): CelType {
    const type = this.check(node, scope);
    return commonType(type, BOOL) ? BOOL : mismatch(node, BOOL, type);
  }

  #elementType(elements: readonly Element[], scope: Scope): CelType {
    let common: CelType | undefined;
    for (const { value, isOptional } of elements) {
      const given = this.check(value, scope);
      if (isOptional && !commonType(given, optionalType(DYN))) mismatch(value, optionalType(given), given);
      const type = isOptional ? parameterOf(given, 0) : given;
      const joined = common ? commonType(common, type) : type;
      if (common && !this.#allowsMixed && (!joined || common.name !== type.name)) mismatch(value, common, type);
      common = joined ?? DYN;
    }
    return common ?? DYN;
  }

  #call(node: Expression & Call, scope: Scope): CelType {
    const [receiver, ...rest] = node.args;
    const qualified = node.name.startsWith(".") && receiver ? `${dottedName(receiver)}${node.name}` : "";
    const { name, args } = this.#functions.has(qualified) ? { name: qualified, args: rest } : node;
    const shownName = name.replace(/^\./, "");
    const wasMixed = this.#allowsMixed;
    this.#allowsMixed ||= name === ".format";
    const types = args.map((argument) => this.check(argument, scope));
    this.#allowsMixed = wasMixed;

    const candidates = this.#functions.get(name);
    if (!candidates) refuse(node, `undeclared reference to '${shownName}' (in container '')`);
    const matches = candidates.flatMap((overload) => {
      const result = resultOf(overload, types);
      return result ? { overload, result } : [];
    });
    const [first] = matches;
    if (first === undefined) return noOverload(node, shownName, types);
    this.calls.set(node, { overloads: matches.map(({ overload }) => overload), args });
    tryLiterals(first.overload, args, this.types);
    const isCertain = matches.every(({ result }) => describeType(result) === describeType(first.result));
    return isCertain ? first.result : DYN;
  }

  #comprehension(node: Expression & Comprehension, outer: Scope): CelType {
    const range = this.check(node.range, outer);
    const variableTypes = rangeVariables(node, range);
    const scope = new Map([...outer].filter(([name]) => !node.variables.includes(name.split(".")[0] ?? "")));
    for (const [index, name] of node.variables.entries()) scope.set(name, variableTypes[index] ?? DYN);
    if (node.filter) this.#expectBool(node.filter, scope);
    const body = PREDICATES.has(node.name) ? this.#expectBool(node.body, scope) : this.check(node.body, scope);
    const [first = DYN] = variableTypes;
    const { maxSize } = range;
    switch (node.name) {
      case "filter":
        return { ...listType(first), maxSize };
      case "map":
      case "transformList":
        return { ...listType(body), maxSize };
      case "transformMap":
        return { ...mapType(first, body), maxSize };
      case "transformMapEntry":
        return commonType(body, mapType(DYN, DYN)) ? body : mismatch(node.body, mapType(DYN, DYN), body);
      case "optMap":
        return optionalType(body);
      case "optFlatMap":
        return commonType(body, optionalType(DYN)) ? body : mismatch(node.body, optionalType(DYN), body);
      default:
        return BOOL;
    }
  }
}

function refuse({ offset }: Expression, message: string): never {
  throw new CompileError(message, offset);
}

function mismatch(node: Expression, expected: CelType, found: CelType): never {
  return refuse(node, `expected type '${describeType(expected)}' but found '${describeType(found)}'`);
}

function noOverload(node: Expression, name: string, types: readonly CelType[]): never {
  return refuse(node, `found no matching overload for '${name}' applied to '(${types.map(describeType).join(", ")})'`);
}

function dottedName(node: Expression): string | undefined {
  if (node.is === "name") return node.name;
  const prefix = node.is === "field" ? dottedName(node.of) : undefined;
  return prefix && node.is === "field" ? `${prefix}.${node.field}` : undefined;
}

/** Once a chain of selections has an optional step, all that follows is optional. */
function throughOptional(node: Expression, of: CelType, select: (of: CelType) => CelType): CelType {
  if (of.name === "optional_type") return optionalType(select(parameterOf(of, 0)));
  return node.is === "optionalField" || node.is === "optionalIndex" ? optionalType(select(of)) : select(of);
}

function fieldType(node: Expression, of: CelType, field: string): CelType {
  if (of.fields) return of.fields.get(field)?.type ?? refuse(node, `undefined field '${field}'`);
  if (of.name === "map" || of.name === "dyn") return parameterOf(of, 1);
  return refuse(node, `type '${describeType(of)}' does not support field selection`);
}

function indexedType(node: Expression, of: CelType, key: CelType): CelType {
  if (of.name === "dyn") return DYN;
  if (of.name === "list" && commonType(key, INT)) return parameterOf(of, 0);
  if (of.name === "map" && commonType(key, parameterOf(of, 0))) return parameterOf(of, 1);
  return noOverload(node, "_[_]", [of, key]);
}

function resultOf({ parameters, result, size }: Overload, types: readonly CelType[]): CelType | undefined {
  if (parameters.length !== types.length) return undefined;
  const bound = new Map<string, CelType>();
  if (!parameters.every((parameter, index) => bindParameter(parameter, types[index] ?? DYN, bound))) return undefined;
  const type = substitute(result, bound);
  return size ? { ...type, maxSize: size(...types.map(({ maxSize = 0 }) => maxSize)) } : type;
}

function rangeVariables({ name, variables, range: node }: Comprehension, range: CelType): readonly CelType[] {
  const isOnOptional = name === "optMap" || name === "optFlatMap";
  if (range.name === "dyn") return [DYN, DYN];
  if (isOnOptional) return range.name === "optional_type" ? [parameterOf(range, 0)] : noOverload(node, name, [range]);
  if (range.name === "map") return range.parameters ?? [STRING, DYN];
  if (range.name === "list") return variables.length === 1 ? [parameterOf(range, 0)] : [INT, parameterOf(range, 0)];
  return refuse(node, `expression of type '${describeType(range)}' cannot be range of a comprehension`);
}

import type { Bindings, Evaluation } from "./evaluate.ts";
import { logically } from "./logic.ts";
import type { Comprehension } from "./syntax.ts";
import { BuiltMap, CelList, CelMap, fail, Optional, type Value } from "./values.ts";

/** One turn of the loop: its first variable, and a scope that holds them all. */
type Turn = { readonly first: Value; readonly scope: Bindings };

const TURN_COST = 2;

export function runComprehension(evaluation: Evaluation, node: Comprehension, outer: Bindings): Value {
  const range = evaluation.evaluate(node.range, outer);
  const turns = turnsOf(evaluation, node, range, outer);
  const bodyOf = ({ scope }: Turn): Value => evaluation.evaluate(node.body, scope);
  const passes = ({ scope }: Turn): boolean => evaluation.test(node.body, scope);
  switch (node.name) {
    case "all":
    case "exists":
      return logically(node.name === "exists", turns, bodyOf);
    case "exists_one":
    case "existsOne":
      return Array.from(turns, passes).filter(Boolean).length === 1;
    case "filter":
      return new CelList([...turns].filter(passes).map(({ first }) => first));
    case "transformMap":
      return new BuiltMap(Array.from(turns, (turn): [Value, Value] => [turn.first, bodyOf(turn)]));
    case "transformMapEntry":
      return merged(evaluation, Array.from(turns, bodyOf));
    case "optMap":
      return new Optional(Array.from(turns, bodyOf)[0]);
    case "optFlatMap":
      return Array.from(turns, bodyOf)[0] ?? range;
    default:
      return new CelList(Array.from(turns, bodyOf));
  }
}

function* turnsOf(evaluation: Evaluation, node: Comprehension, range: Value, outer: Bindings): Generator<Turn> {
  const [firstName, secondName] = node.variables;
  for (const [first, second] of variablesOf(node, range)) {
    evaluation.charge(TURN_COST);
    const scope: Bindings = (name) => {
      if (name === firstName) return first;
      return name === secondName ? second : outer(name);
    };
    if (node.filter === undefined || evaluation.test(node.filter, scope)) yield { first, scope };
  }
}

/** One variable is a list's item or a map's key. Two are the index and the item, or the key and the value. */
function* variablesOf({ name, variables }: Comprehension, range: Value): Generator<[Value, Value?]> {
  const isPair = variables.length === 2;
  if (name.startsWith("opt") !== range instanceof Optional) fail("no such overload");
  if (range instanceof CelList) {
    for (const [index, item] of range.items.entries()) yield isPair ? [BigInt(index), item] : [item];
  } else if (range instanceof CelMap) {
    for (const key of range.keys()) yield isPair ? [key, range.get(key)] : [key];
  } else if (!(range instanceof Optional)) fail("no such overload");
  else if (range.value !== undefined) yield [range.value];
}

function merged(evaluation: Evaluation, maps: readonly Value[]): BuiltMap {
  const result = new BuiltMap();
  for (const map of maps) {
    for (const [key, value] of map instanceof CelMap ? map.entries() : fail("no such overload")) {
      evaluation.charge(1);
      if (result.get(key) !== undefined) fail(`insert failed: key ${key} already exists`);
      result.set(key, value);
    }
  }
  return result;
}

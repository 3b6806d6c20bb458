import type { Checked } from "./check.ts";
import { numberIn } from "./compare.ts";
import { runComprehension } from "./comprehensions.ts";
import { CostExceeded, costSize } from "./cost.ts";
import { logically } from "./logic.ts";
import type { Overload } from "./overload.ts";
import type { Element, Expression } from "./syntax.ts";
import { type CelType, isTypeVariable } from "./types.ts";
import { BuiltMap, CelList, CelMap, fail, Optional, typeNameOf, type Value } from "./values.ts";

export type Bindings = (name: string) => Value | undefined;

/** One run of a checked expression. Work is paid for before it is done, so the limit bounds both time and memory. */
export class Evaluation {
  cost = 0;
  readonly #checked: Checked;
  readonly #limit: number;

  constructor(checked: Checked, limit: number) {
    this.#checked = checked;
    this.#limit = limit;
  }

  charge(cost: number): void {
    this.cost += cost;
    if (this.cost > this.#limit) throw new CostExceeded("operation cancelled: actual cost limit exceeded");
  }

  evaluate(node: Expression, scope: Bindings): Value {
    switch (node.is) {
      case "literal":
        return node.value;
      case "name":
        return this.#checked.constants.get(node) ?? this.#variable(node.name, scope);
      case "field":
      case "optionalField": {
        const variable = this.#checked.dottedVariables.get(node);
        if (variable !== undefined) return this.#variable(variable, scope);
        return this.#checked.constants.get(node) ?? this.#select(node, this.evaluate(node.of, scope), node.field);
      }
      case "index":
      case "optionalIndex":
        return this.#select(node, this.evaluate(node.of, scope), this.evaluate(node.key, scope));
      case "has": {
        const of = this.evaluate(node.of, scope);
        const holder = of instanceof Optional ? of.value : of;
        return holder instanceof CelMap && holder.get(node.field) !== undefined;
      }
      case "list":
        return new CelList(this.#elements(node.elements, scope).map(([, value]) => value));
      case "map":
        return new BuiltMap(this.#elements(node.elements, scope));
      case "&&":
      case "||":
        return logically(node.is === "||", [node.left, node.right], (side) => this.evaluate(side, scope));
      case "choice":
        return this.evaluate(this.test(node.test, scope) ? node.yes : node.no, scope);
      case "call":
        return this.#call(node, scope);
      case "comprehension":
        return runComprehension(this, node, scope);
    }
  }

  test(node: Expression, scope: Bindings): boolean {
    const value = this.evaluate(node, scope);
    return typeof value === "boolean" ? value : fail("no such overload");
  }

  #variable(name: string, scope: Bindings): Value {
    this.charge(1);
    const value = scope(name);
    return value === undefined ? fail(`no such attribute(s): ${name}`) : value;
  }

  #select(node: Expression, of: Value, key: Value): Value {
    this.charge(1);
    if (of instanceof Optional) return new Optional(of.value === undefined ? undefined : lookUp(of.value, key));
    const value = lookUp(of, key);
    if (node.is === "optionalField" || node.is === "optionalIndex") return new Optional(value);
    if (value !== undefined) return value;
    const shown = numberIn(key) ?? key;
    return fail(of instanceof CelList ? `index out of bounds: ${shown}` : `no such key: ${shown}`);
  }

  #elements(elements: readonly Element[], scope: Bindings): [Value, Value][] {
    this.charge(Math.ceil(elements.length / 10));
    const entries: [Value, Value][] = [];
    for (const element of elements) {
      const key = element.key ? this.evaluate(element.key, scope) : null;
      const given = this.evaluate(element.value, scope);
      const value = element.isOptional && given instanceof Optional ? given.value : given;
      if (value !== undefined) entries.push([key, value]);
    }
    return entries;
  }

  #call(node: Expression, scope: Bindings): Value {
    const { overloads = [], args = [] } = this.#checked.calls.get(node) ?? {};
    const name = overloads[0]?.name;
    const values: Value[] = [];
    for (const argument of args) {
      const value = this.evaluate(argument, scope);
      // Like `||`, these two leave their alternative alone if they can.
      if (values.length === 0 && value instanceof Optional && value.value !== undefined) {
        if (name === ".or") return value;
        if (name === ".orValue") return value.value;
      }
      values.push(value);
    }
    const chosen = overloads.find((overload) => accepts(overload, values)) ?? fail("no such overload");
    this.charge(chosen.cost ? Math.max(chosen.cost(...values.map(costSize)), 1) : 1);
    if (chosen.growth) this.charge(chosen.growth(...values));
    return chosen.run(...values);
  }
}

function lookUp(of: Value, key: Value): Value | undefined {
  if (of instanceof CelMap) return of.get(key);
  if (!(of instanceof CelList)) return undefined;
  return of.items[Number(numberIn(key) ?? fail(`unsupported index type '${typeNameOf(key)}' in list`))];
}

function accepts({ parameters }: Overload, values: readonly Value[]): boolean {
  return parameters.every((parameter, index) => hasType(values[index] ?? null, parameter));
}

/** A list is judged by its first item. */
function hasType(value: Value, type: CelType): boolean {
  if (type.name === "dyn" || isTypeVariable(type)) return true;
  if (type.name !== typeNameOf(value)) return false;
  const first = value instanceof CelList ? value.items[0] : undefined;
  const itemType = type.parameters?.[0];
  return first === undefined || itemType === undefined || hasType(first, itemType);
}

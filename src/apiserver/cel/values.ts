/** A value while an expression runs. An `int` is a bigint and a `double` is a number. */
export type Value = null | boolean | bigint | number | string | Uint8Array | CelList | CelMap | Opaque;

/** A failure of the expression, such as a missing key. `&&`, `||`, `all` and `exists` may get past it. */
export class CelError extends Error {}

export function fail(message: string): never {
  throw new CelError(message);
}

/** A value of a type that is not JSON's, such as a timestamp or a quantity. */
export abstract class Opaque {
  abstract readonly typeName: string;
  /** Values of one type are equal if these are. */
  abstract get identity(): Value;
}

export class Uint extends Opaque {
  readonly typeName = "uint";
  readonly identity: bigint;

  constructor(value: bigint) {
    super();
    this.identity = BigInt.asUintN(64, value) === value ? value : fail("unsigned integer overflow");
  }
}

export function checkedInt(value: bigint): bigint {
  return BigInt.asIntN(64, value) === value ? value : fail("integer overflow");
}

export class TypeValue extends Opaque {
  readonly typeName = "type";
  readonly identity: string;

  constructor(name: string) {
    super();
    this.identity = name;
  }
}

export class Optional extends Opaque {
  readonly typeName = "optional_type";
  readonly value: Value | undefined;

  constructor(value: Value | undefined) {
    super();
    this.value = value;
  }

  get identity(): CelList {
    return new CelList(this.value === undefined ? [] : [this.value]);
  }
}

export class CelList {
  readonly items: readonly Value[];
  /** Present if order means nothing: the fields that identify an item, or none if the items are a set. */
  readonly keys: readonly string[] | undefined;

  constructor(items: readonly Value[], keys?: readonly string[]) {
    this.items = items;
    this.keys = keys;
  }
}

/** A map or an object. */
export abstract class CelMap {
  abstract get(key: Value): Value | undefined;
  abstract keys(): readonly Value[];

  entries(): [Value, Value][] {
    return this.keys().map((key) => [key, this.get(key) ?? null]);
  }
}

/** A map that an expression builds. */
export class BuiltMap extends CelMap {
  readonly #values = new Map<unknown, Value>();
  readonly #keys: Value[] = [];

  constructor(entries: Iterable<readonly [Value, Value]> = []) {
    super();
    for (const [key, value] of entries) this.set(key, value);
  }

  set(key: Value, value: Value): void {
    if (!this.#values.has(slotOf(key))) this.#keys.push(key);
    this.#values.set(slotOf(key), value);
  }

  get(key: Value): Value | undefined {
    return this.#values.get(slotOf(key));
  }

  keys(): readonly Value[] {
    return this.#keys;
  }
}

/** 1, 1u and 1.0 are the same key. */
function slotOf(key: Value): unknown {
  if (key instanceof Uint) return key.identity;
  return typeof key === "number" && Number.isInteger(key) ? BigInt(key) : key;
}

export function typeNameOf(value: Value): string {
  if (typeof value === "string") return "string";
  if (typeof value === "bigint") return "int";
  if (typeof value === "boolean") return "bool";
  if (typeof value === "number") return "double";
  if (value === null) return "null_type";
  if (value instanceof Opaque) return value.typeName;
  if (value instanceof CelList) return "list";
  return value instanceof CelMap ? "map" : "bytes";
}

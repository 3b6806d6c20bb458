export type CelField = {
  readonly type: CelType;
  /** The field's name in JSON, if CEL has to spell it differently. */
  readonly key?: string;
};

/** What is known of a value before the expression runs. It also says how to read that value from JSON. */
export type CelType = {
  /** Such as `int`, `list`, `object` or `Quantity`. A single capital letter stands for any one type. */
  readonly name: string;
  /** A list's or an optional's item, or a map's key and value. */
  readonly parameters?: readonly CelType[];
  /** An object's fields. Two object types are the same only if they share this map. */
  readonly fields?: ReadonlyMap<string, CelField>;
  /** The most characters, items or entries that the value can have, for estimating costs. */
  readonly maxSize?: number;
  /** For a list whose order means nothing: the fields that identify an item, or none if the items are a set. */
  readonly listKeys?: readonly string[];
};

export const DYN: CelType = { name: "dyn" };
export const BOOL: CelType = { name: "bool" };
export const INT: CelType = { name: "int" };
export const DOUBLE: CelType = { name: "double" };
export const STRING: CelType = { name: "string" };

export function listType(item: CelType): CelType {
  return { name: "list", parameters: [item] };
}

export function mapType(key: CelType, value: CelType): CelType {
  return { name: "map", parameters: [key, value] };
}

export function optionalType(item: CelType): CelType {
  return { name: "optional_type", parameters: [item] };
}

export function objectType(fields: Readonly<Record<string, CelType>>): CelType {
  return { name: "object", fields: new Map(Object.entries(fields).map(([name, type]) => [name, { type }])) };
}

export function parameterOf(type: CelType, index: number): CelType {
  return type.parameters?.[index] ?? DYN;
}

export function isTypeVariable({ name }: CelType): boolean {
  return name.length === 1;
}

export function describeType({ name, parameters }: CelType): string {
  return parameters ? `${name}(${parameters.map(describeType).join(", ")})` : name;
}

const NEVER_NULL = new Set(["bool", "int", "uint", "double", "string", "bytes", "list", "map", "type"]);

/** The type that covers both, or undefined if no value could have both. */
export function commonType(a: CelType, b: CelType): CelType | undefined {
  if (a.name === "dyn" || b.name === "dyn") return DYN;
  if (a.name === "null_type" && !NEVER_NULL.has(b.name)) return b;
  if (b.name === "null_type" && !NEVER_NULL.has(a.name)) return a;
  if (a.name !== b.name || a.fields !== b.fields) return undefined;
  if (a.parameters === undefined) return a;
  const parameters = a.parameters.map((parameter, index) => commonType(parameter, parameterOf(b, index)));
  return parameters.every((parameter) => parameter !== undefined) ? { ...a, parameters } : undefined;
}

/** Whether an argument suits a parameter, noting in `bound` what each type variable has turned out to be. */
export function bindParameter(parameter: CelType, argument: CelType, bound: Map<string, CelType>): boolean {
  if (isTypeVariable(parameter)) {
    const earlier = bound.get(parameter.name);
    const common = earlier ? commonType(earlier, argument) : argument;
    if (common) bound.set(parameter.name, common);
    return common !== undefined;
  }
  if (parameter.name === "dyn" || argument.name === "dyn") return true;
  if (parameter.name !== argument.name) return false;
  return (parameter.parameters ?? []).every((inner, index) =>
    bindParameter(inner, parameterOf(argument, index), bound),
  );
}

export function substitute(type: CelType, bound: ReadonlyMap<string, CelType>): CelType {
  if (isTypeVariable(type)) return bound.get(type.name) ?? DYN;
  return type.parameters ? { ...type, parameters: type.parameters.map((inner) => substitute(inner, bound)) } : type;
}

/**
 * How an object divides into parts that can have owners of their own. A step from a value to one of its parts is
 * `f:NAME` for a field, `k:{"name":"web"}` for the item of a list with that key, or `v:"text"` for an item of a set.
 */
import { parseJson, stringifyJson } from "../../api/json.ts";
import type { ListSchema, Schema } from "../../api/schema/schema.ts";
import { isList, isRecord, type JsonRecord, own } from "../../api/values.ts";
import { withCache } from "../../environment/bounded-map.ts";

const ANY: Schema = { type: "any" };
const LONGEST_REMEMBERED = 256;

/** A step is used as a key, and a string that has been one before is much the quicker to look up. */
const rememberedFieldStep = withCache(4096, (name: string) => `f:${name}`);
const rememberedText = withCache(4096, (text: string) => stringifyJson(text));
/** For the usual list, whose items have one key, such as `name`. */
const rememberedItemStep = withCache(32, (key: string) =>
  withCache(1024, (text: string) => `k:{${stringifyJson(key)}:${stringifyJson(text)}}`),
);

export function fieldStep(name: string): string {
  return name.length > LONGEST_REMEMBERED ? `f:${name}` : rememberedFieldStep(name);
}

export function hasDivisibleFields(schema: Schema): boolean {
  return (schema.type === "struct" || schema.type === "map" || schema.type === "any") && schema.atomic !== true;
}

export function hasDivisibleItems(schema: Schema): schema is ListSchema {
  return schema.type === "list" && schema.listType !== "atomic";
}

export function schemaOfField(schema: Schema, name: string): Schema {
  if (schema.type === "struct") return schema.fields.get(name)?.schema ?? schema.others ?? ANY;
  return schema.type === "map" ? schema.values : ANY;
}

/** Whether the schema lists this field, as opposed to allowing any key. */
export function isDeclared(schema: Schema, name: string): boolean {
  return schema.type === "struct" && schema.fields.has(name);
}

export function itemStep(schema: ListSchema, item: unknown): string {
  if (schema.listType !== "map") return `v:${canonicalJson(item)}`;
  const fields = schema.items.type === "struct" ? schema.items.fields : undefined;
  const names = schema.keys ?? [];
  const onlyName = names.length === 1 ? names[0] : undefined;
  if (onlyName !== undefined && isRecord(item)) {
    const value = own(item, onlyName);
    if (typeof value === "string" && value.length <= LONGEST_REMEMBERED) return rememberedItemStep(onlyName)(value);
  }
  let key = "";
  for (const name of names.length > 1 ? names.toSorted() : names) {
    const given = isRecord(item) ? own(item, name) : undefined;
    const value = given === undefined ? fields?.get(name)?.default : given;
    if (value !== undefined) key += `,${canonicalJson(name)}:${canonicalJson(value)}`;
  }
  return `k:{${key.slice(1)}}`;
}

/** A list's items by their step. Only an update can give one step several items: apply refuses to. */
export function itemsByStep(schema: ListSchema, list: unknown): Map<string, unknown[]> {
  const groups = new Map<string, unknown[]>();
  for (const item of isList(list) ? list : []) {
    const step = itemStep(schema, item);
    const group = groups.get(step);
    if (group === undefined) groups.set(step, [item]);
    else group.push(item);
  }
  return groups;
}

/** JSON as Go writes it, with sorted keys and HTML's characters escaped, so that equal values have equal text. */
export function canonicalJson(value: unknown): string {
  if (typeof value === "string" && value.length <= LONGEST_REMEMBERED) return rememberedText(value);
  if (isList(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isRecord(value)) return stringifyJson(value);
  const fields = sortedKeys(value).map((key) => `${canonicalJson(key)}:${canonicalJson(value[key])}`);
  return `{${fields.join(",")}}`;
}

function sortedKeys(record: JsonRecord): string[] {
  return Object.keys(record)
    .filter((key) => record[key] !== undefined)
    .sort();
}

/** A path as conflicts name it: `.spec.containers[name="web"].image`. */
export function describePath(steps: readonly string[]): string {
  return steps.map(describeStep).join("");
}

function describeStep(step: string): string {
  if (step.startsWith("f:")) return `.${step.slice(2)}`;
  const value = parseJson(step.slice(2));
  if (!step.startsWith("k:") || !isRecord(value)) return `[=${stringifyJson(value)}]`;
  const keys = Object.entries(value).map(([name, key]) => `${name}=${stringifyJson(key)}`);
  return `[${keys.join(",")}]`;
}

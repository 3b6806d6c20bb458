import { ApiError, badRequest } from "../../api/errors.ts";
import { objectMetaSchema } from "../../api/schema/builtin.ts";
import { conform } from "../../api/schema/conform.ts";
import { isList, isRecord, type JsonRecord, own, setOwn } from "../../api/values.ts";
import type { Nulls } from "../resource.ts";
import { childOf, EMBEDDED, itemsOf, OBJECT_FIELDS, PRESERVES, type SchemaNode } from "./schema-node.ts";

export type Pruned = { readonly value: unknown; readonly unknownFields: readonly string[] };

/**
 * Drops the fields that a schema does not know and the nulls that it does not allow, and gives every resource in
 * the value well-formed metadata. Parts that equal their counterparts in `known`, an earlier result, are shared with it.
 */
export function prune(
  schema: SchemaNode,
  value: unknown,
  known: unknown,
  isResource: boolean,
  nulls: Nulls = "drop",
): Pruned {
  const pruning = new Pruning(nulls);
  const pruned = pruning.visit(isResource ? { ...schema, [EMBEDDED]: true } : schema, value, known, false);
  return { value: pruned, unknownFields: pruning.unknownFields.sort() };
}

class Pruning {
  readonly unknownFields: string[] = [];
  readonly #steps: (string | number)[] = [];
  readonly #nulls: Nulls;

  constructor(nulls: Nulls) {
    this.#nulls = nulls;
  }

  /** A list that preserves unknown fields does so for its items, which is what `inheritsUnknown` says. */
  visit(node: SchemaNode | undefined, value: unknown, known: unknown, inheritsUnknown: boolean): unknown {
    if (value === known || typeof value !== "object" || value === null) return value;
    const keepsUnknown = inheritsUnknown || node?.[PRESERVES] === true;
    if (isList(value)) return this.#list(itemsOf(node), value, isList(known) ? known : undefined, keepsUnknown);
    return isRecord(value) ? this.#record(node, value, isRecord(known) ? known : undefined, keepsUnknown) : value;
  }

  #list(
    node: SchemaNode | undefined,
    items: readonly unknown[],
    known: readonly unknown[] | undefined,
    keepsUnknown: boolean,
  ): readonly unknown[] {
    const pruned = items.map((item, index) => {
      this.#steps.push(index);
      const result = this.visit(node, item, known?.[index], keepsUnknown);
      this.#steps.pop();
      return result;
    });
    const isSame = (other: readonly unknown[]): boolean =>
      other.length === pruned.length && pruned.every((item, index) => item === other[index]);
    if (known && isSame(known)) return known;
    return isSame(items) ? items : pruned;
  }

  #record(
    node: SchemaNode | undefined,
    record: JsonRecord,
    known: JsonRecord | undefined,
    keepsUnknown: boolean,
  ): JsonRecord {
    const pruned: Record<string, unknown> = {};
    let isAsGiven = true;
    let isAsKnown = true;
    let size = 0;
    for (const [key, value] of Object.entries(record)) {
      const knownValue = own(known, key);
      this.#steps.push(key);
      const result = value === undefined ? undefined : this.#field(node, key, value, knownValue, keepsUnknown);
      this.#steps.pop();
      isAsGiven &&= result === value && value !== undefined;
      if (result === undefined) continue;
      isAsKnown &&= result === knownValue;
      setOwn(pruned, key, result);
      size++;
    }
    if (known && isAsKnown && Object.keys(known).length === size) return known;
    return isAsGiven ? record : pruned;
  }

  #field(parent: SchemaNode | undefined, key: string, value: unknown, known: unknown, keepsUnknown: boolean): unknown {
    if (parent?.[EMBEDDED] && OBJECT_FIELDS.includes(key)) return this.#objectField(key, value, known);
    const node = childOf(parent, key);
    // A null with a default stays for now: defaulting replaces it.
    if (node && value === null && this.#nulls === "drop" && !node.nullable && node.default === undefined)
      return undefined;
    if (node || parent?.additionalProperties !== undefined) return this.visit(node, value, known, false);
    if (keepsUnknown) return this.visit(undefined, value, known, true);
    this.unknownFields.push(this.#path());
    return undefined;
  }

  #objectField(key: string, value: unknown, known: unknown): unknown {
    if (key !== "metadata") {
      if (typeof value !== "string") throw badRequest(`${this.#path()}: Invalid value: must be a string`);
      return value;
    }
    try {
      const metadata = conform(objectMetaSchema(), value ?? {}, known);
      for (const field of metadata.unknownFields) this.unknownFields.push(`${this.#path()}.${field}`);
      return metadata.value;
    } catch (error) {
      throw error instanceof ApiError ? badRequest(`${this.#path()}: Invalid value: ${error.message}`) : error;
    }
  }

  #path(): string {
    return this.#steps
      .map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`))
      .join("")
      .replace(/^\./, "");
  }
}

import { type ApiError, badRequest } from "../errors.ts";
import { MAX_NESTING } from "../json.ts";
import { isList, isRecord } from "../values.ts";
import { canonicalScalar, describeBadText } from "./scalars.ts";
import type { ScalarSchema, Schema } from "./schema.ts";

export type Checked = { value: unknown; unknownFields: string[] };

/** Further unknown fields are still dropped, but not listed. */
const MAX_UNKNOWN_FIELDS = 100;

/** Where a walk over a value has got to, and what it has found. A path becomes text only when it is reported. */
export class Walk {
  readonly unknownFields: string[] = [];
  readonly #steps: (string | number)[] = [];

  enter(step: string | number): void {
    if (this.#steps.push(step) > MAX_NESTING) {
      throw badRequest(`exceeded max depth: values may nest ${MAX_NESTING} levels deep`);
    }
  }

  leave(): void {
    this.#steps.pop();
  }

  noteUnknown(field: string): void {
    if (this.unknownFields.length < MAX_UNKNOWN_FIELDS) this.unknownFields.push(pathText([...this.#steps, field]));
  }

  /** The canonical form of a scalar. Throws if the value is not of the schema's type. */
  scalar({ type }: ScalarSchema, value: unknown): unknown {
    const canonical = canonicalScalar(type, value);
    if (canonical !== undefined) return canonical;
    const problem = typeof value === "string" ? describeBadText(type, value) : undefined;
    throw problem === undefined ? this.wrongType(type, value) : badRequest(`${problem} in ${this.#place()}`);
  }

  /** The variant that has the value's JSON type. Throws if none has. */
  variant(variants: readonly Schema[], value: unknown): Schema {
    const found = variants.find(({ type }) => jsonTypeName(type) === describeValue(value));
    if (found !== undefined) return found;
    throw this.wrongType(variants.map(({ type }) => jsonTypeName(type)).join(" or "), value);
  }

  wrongType(type: string, value: unknown): ApiError {
    return badRequest(`cannot unmarshal ${describeValue(value)} into ${this.#place()} of type ${jsonTypeName(type)}`);
  }

  #place(): string {
    return this.#steps.length === 0 ? "a value" : `field ${pathText(this.#steps)}`;
  }
}

function pathText(steps: readonly (string | number)[]): string {
  const text = steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
  return text.replace(/^\./, "");
}

function jsonTypeName(type: string): string {
  if (type === "struct" || type === "map") return "object";
  if (type === "list") return "array";
  return type === "boolean" ? "bool" : type;
}

function describeValue(value: unknown): string {
  if (value === null) return "null";
  if (isList(value)) return "array";
  if (isRecord(value)) return "object";
  return typeof value === "number" || typeof value === "bigint" ? `number ${value}` : jsonTypeName(typeof value);
}

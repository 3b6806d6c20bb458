/** Reads the fields of a request from the page, which is outside data like any other. */
import { badRequest } from "../api/errors.ts";
import { valueAt } from "../api/values.ts";
import type { Ref } from "./protocol.ts";

export function textIn(body: unknown, ...path: string[]): string {
  const value = valueAt(body, path);
  if (typeof value !== "string") throw badRequest(`${path.join(".")} must be text`);
  return value;
}

export function countIn(body: unknown, field: string): number {
  const value = valueAt(body, [field]);
  if (typeof value !== "number" || !Number.isInteger(value) || value < 0) {
    throw badRequest(`${field} must be a whole number, 0 or more`);
  }
  return value;
}

/** A name goes into a path of the API, where it must stay one segment. It may be empty. */
export function nameIn(body: unknown, ...path: string[]): string {
  const name = textIn(body, ...path);
  if (/^\.\.?$|[/%]/.test(name)) throw badRequest(`"${name}" cannot be a name`);
  return name;
}

export function targetIn(body: unknown): Ref {
  const field = (name: keyof Ref): string => nameIn(body, "target", name);
  const target = { cluster: field("cluster"), kind: field("kind"), namespace: field("namespace"), name: field("name") };
  if (target.kind === "" || target.name === "") throw badRequest("the target needs a kind and a name");
  return target;
}

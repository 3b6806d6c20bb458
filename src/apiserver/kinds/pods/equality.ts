import type { KubeObject } from "../../../api/object.ts";
import { Quantity } from "../../../api/quantity.ts";
import { isList, isRecord, own } from "../../../api/values.ts";

const RESOURCE_LISTS = new Set(["limits", "requests", "overhead"]);

/** Equality as JSON, except that amounts of a resource count by value: `1Gi` is `1073741824`. */
export function sameAmounts(a: unknown, b: unknown, areAmounts = false): boolean {
  if (a === b) return true;
  if (typeof a === "string" && typeof b === "string") return areAmounts && isSameQuantity(a, b);
  if (isList(a)) return isList(b) && a.length === b.length && a.every((item, index) => sameAmounts(item, b[index]));
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!sameAmounts(a[key], own(b, key), areAmounts || RESOURCE_LISTS.has(key))) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

function isSameQuantity(a: string, b: string): boolean {
  const amount = Quantity.tryParse(a);
  return amount !== undefined && Quantity.tryParse(b)?.compare(amount) === 0;
}

/** The rule for `metadata.generation` in kinds whose spec holds amounts. */
export function specDiffers(object: KubeObject, previous: KubeObject): boolean {
  return !sameAmounts(object.spec, previous.spec);
}

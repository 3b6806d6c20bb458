import { CelList, CelMap, Optional, type Value } from "./values.ts";

/** What one expression may spend, in Kubernetes' units: about one for each variable, field or operator. */
export const EXPRESSION_COST_LIMIT = 1_000_000;
/** What all the expressions that judge one object may spend together. */
export const OBJECT_COST_LIMIT = 10_000_000;
export const LIST_COST = 10;
export const MAP_COST = 30;

/** Unlike a CelError, nothing in an expression can get past this. */
export class CostExceeded extends Error {}

/** Shared by the expressions of one request. */
export type Budget = { remaining: number };

/** The cost of going once through a string of this size. */
export function scanCost(size = 0): number {
  return Math.ceil(size / 10);
}

/** So many nested values count as one item. It stops `[x, x]`, nested forty times, from being cheap to compare. */
const NESTED_VALUES_PER_ITEM = 8;
const weights = new WeakMap<CelList | CelMap, number>();

/** The size by which a function's work on a value is priced. */
export function costSize(value: Value): number {
  if (typeof value === "string" || value instanceof Uint8Array) return value.length;
  if (value instanceof Optional) return costSize(value.value ?? null);
  if (!(value instanceof CelList || value instanceof CelMap)) return 1;
  const length = value instanceof CelList ? value.items.length : value.keys().length;
  return Math.max(length, Math.floor(weightOf(value) / NESTED_VALUES_PER_ITEM));
}

function weightOf(value: Value): number {
  if (value instanceof Optional) return weightOf(value.value ?? null);
  if (typeof value === "string") return 1 + value.length / 100;
  if (!(value instanceof CelList || value instanceof CelMap)) return 1;
  let weight = weights.get(value);
  if (weight === undefined) {
    const parts = value instanceof CelList ? value.items : value.entries().flat();
    weight = parts.reduce((sum: number, part) => sum + weightOf(part), 1);
    weights.set(value, weight);
  }
  return weight;
}

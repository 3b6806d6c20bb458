import type { KubeObject } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { deepEqual, isList, type JsonRecord } from "../../api/values.ts";
import { type Action, type FollowUps, updateStatus } from "../../reconcile/actions.ts";

type WithStatus = KubeObject & { readonly status?: JsonRecord };

/** Writes the status if it says anything new. */
export function reportStatus<T extends WithStatus>(
  type: ResourceType<T>,
  object: T,
  status: NonNullable<T["status"]>,
  then?: FollowUps,
): Action[] {
  return isSameStatus(object.status ?? {}, status) ? [] : [updateStatus(type, { ...object, status }, then)];
}

/** The API leaves out most zeros and empty lists, so those equal a missing field. */
export function isSameStatus(stored: JsonRecord, computed: JsonRecord): boolean {
  return Object.keys({ ...stored, ...computed }).every(
    (field) => deepEqual(stored[field], computed[field]) || (isBlank(stored[field]) && isBlank(computed[field])),
  );
}

function isBlank(value: unknown): boolean {
  return !value || (isList(value) && value.length === 0);
}

export function count<T>(items: readonly T[], matches: (item: T) => boolean): number {
  let total = 0;
  for (const item of items) if (matches(item)) total++;
  return total;
}

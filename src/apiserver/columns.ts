import { formatAge } from "../api/duration.ts";
import type { KubeObject } from "../api/object.ts";
import { parseTimeMs } from "../api/time.ts";

/** One column of `kubectl get`. */
export type Column<T> = {
  readonly name: string;
  /** The default is `string`. */
  readonly type?: string;
  readonly format?: string;
  /** Above 0, the column shows only with `-o wide`. */
  readonly priority?: number;
  readonly description?: string;
  cell(object: T, nowMs: number): unknown;
};

export function ageOf(time: string | null | undefined, nowMs: number): string {
  const thenMs = parseTimeMs(time);
  return thenMs === undefined ? "<unknown>" : formatAge(nowMs - thenMs);
}

export const nameColumn: Column<KubeObject> = {
  name: "Name",
  format: "name",
  description: "The object's name, unique among its kind in its namespace.",
  cell: ({ metadata }) => metadata.name,
};

export const ageColumn: Column<KubeObject> = {
  name: "Age",
  description: "The time since the object was created.",
  cell: ({ metadata }, nowMs) => ageOf(metadata.creationTimestamp, nowMs),
};

export const createdAtColumn: Column<KubeObject> = {
  name: "Created At",
  type: "date",
  description: "When the object was created.",
  cell: ({ metadata }) => metadata.creationTimestamp,
};

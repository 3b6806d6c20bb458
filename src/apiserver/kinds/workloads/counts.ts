/** Numbers of pods: in a spec, where they may be percentages, in a status, and in columns. */
import { invalid } from "../../../api/field-errors.ts";
import type { Int64 } from "../../../api/values.ts";
import type { Column } from "../../columns.ts";
import { type FieldErrors, invalidIf, nonNegative } from "../validation/fields.ts";

type CountOrPercent = number | string | undefined;
type Counts<Field extends string> = { readonly [field in Field]?: Int64 };

const PERCENT = /^[0-9]+%$/;

export const REPLICA_PATHS = { specReplicas: ["spec", "replicas"], statusReplicas: ["status", "replicas"] };

export function validateCountOrPercent(path: string, value: CountOrPercent): FieldErrors {
  if (typeof value !== "string") return nonNegative(path, value);
  return invalidIf(
    !PERCENT.test(value),
    path,
    value,
    "a valid percent string must be a numeric string followed by an ending '%' (e.g. '1%',  or '93%')",
  );
}

/** A count, or a percentage of at most 100. */
export function validateShare(path: string, value: CountOrPercent): FieldErrors {
  if (typeof value === "string" && figureOf(value) > 100)
    return [invalid(path, value, "must not be greater than 100%")];
  return validateCountOrPercent(path, value);
}

/** The number, with or without its percent sign. Anything malformed is zero. */
export function figureOf(value: CountOrPercent = 0): number {
  if (typeof value === "number") return value;
  return /^([+-]?[0-9]+|[0-9]+%)$/.test(value) ? Number.parseInt(value, 10) : 0;
}

/** Each of these fields of a status is at least zero, and at most the fields that are listed for it. */
export function validateCounts<Field extends string>(
  status: Counts<NoInfer<Field>> | undefined,
  ceilings: Readonly<Record<Field, readonly NoInfer<Field>[]>>,
): FieldErrors {
  const errors = [];
  for (const field in ceilings) {
    const count = status?.[field] ?? 0;
    errors.push(...nonNegative(`status.${field}`, count));
    for (const ceiling of ceilings[field]) {
      errors.push(
        ...invalidIf(
          count > (status?.[ceiling] ?? 0),
          `status.${field}`,
          count,
          `cannot be greater than status.${ceiling}`,
        ),
      );
    }
  }
  return errors;
}

/** The count is part of the hash that names each revision, so lowering it would bring old names back. */
export function validateCollisionCount(
  status: Counts<"collisionCount"> | undefined,
  previous: Counts<"collisionCount"> | undefined,
): FieldErrors {
  const count = status?.collisionCount;
  const before = previous?.collisionCount;
  const hasFallen = before !== undefined && (count === undefined || count < before);
  return invalidIf(hasFallen, "status.collisionCount", count ?? 0, "cannot be decremented");
}

export function countColumn<T>(name: string, description: string, count: (object: T) => number | undefined): Column<T> {
  return { name, type: "integer", description, cell: (object) => count(object) ?? 0 };
}

type Replicated = {
  readonly spec: { readonly replicas?: number };
  readonly status?: { readonly readyReplicas?: number };
};

export const readyFractionColumn: Column<Replicated> = {
  name: "Ready",
  description: "The pods that are ready, out of those wanted.",
  cell: ({ spec, status }) => `${status?.readyReplicas ?? 0}/${spec.replicas}`,
};

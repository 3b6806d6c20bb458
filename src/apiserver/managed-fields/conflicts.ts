import { ApiError } from "../../api/errors.ts";
import type { ManagedFieldsEntry } from "../../api/types/meta-v1.ts";
import { type Entries, fieldsOf } from "./entries.ts";
import { type FieldSet, intersection, pathsOf } from "./field-set.ts";
import { describePath } from "./steps.ts";

type Conflict = { readonly owner: string; readonly paths: readonly string[] };

/** Throws the 409 of an apply, with one cause for each field, if any of these managers owns a field that changes. */
export function refuseConflicts(others: Entries, changed: FieldSet): void {
  const conflicts: Conflict[] = others
    .map((entry) => ({
      owner: describeOwner(entry),
      paths: pathsOf(intersection(changed, fieldsOf(entry))).map(describePath),
    }))
    .filter(({ paths }) => paths.length > 0)
    .sort((a, b) => Number(a.owner > b.owner) - Number(a.owner < b.owner));
  const causes = conflicts.flatMap(({ owner, paths }) =>
    paths.map((field) => ({ reason: "FieldManagerConflict", message: `conflict with ${owner}`, field })),
  );
  const [first] = causes;
  if (first === undefined) return;
  const summary =
    causes.length === 1
      ? `1 conflict: ${first.message}: ${first.field}`
      : `${causes.length} conflicts: ${conflicts.map(describeConflict).join("\n")}`;
  throw new ApiError(409, "Conflict", `Apply failed with ${summary}`, { causes });
}

function describeConflict({ owner, paths }: Conflict): string {
  return `conflicts with ${owner}:\n${paths.map((path) => `- ${path}`).join("\n")}`;
}

function describeOwner({ manager = "", subresource, operation, apiVersion }: ManagedFieldsEntry): string {
  const through = subresource ? ` with subresource "${subresource}"` : "";
  const version = operation === "Update" ? ` using ${apiVersion}` : "";
  return `${JSON.stringify(manager)}${through}${version}`;
}

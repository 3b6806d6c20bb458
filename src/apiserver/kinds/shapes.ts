/** Checks of sizes and names that the networking, storage and device kinds share. */
import { invalid, required, tooMany } from "../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../api/names.ts";
import { type FieldErrors, VALID, wellFormed } from "./validation/fields.ts";

/** A list that is too long is refused without a look at its items. */
export function bounded(
  path: string,
  items: readonly unknown[] | null | undefined,
  max: number,
  validateItems: () => FieldErrors,
): FieldErrors {
  if (!items) return VALID;
  return items.length > max ? [tooMany(path, items.length, max)] : validateItems();
}

/** A name of at least two labels, with or without the final dot. */
export function validateDomainName(path: string, text: string): FieldErrors {
  if (text === "") return [required(path)];
  const name = text.replace(/\.$/, "");
  const malformed = wellFormed(path, name, dnsSubdomainProblems);
  if (malformed.length > 0) return malformed;
  const labels = name.split(".");
  if (labels.length < 2)
    return [invalid(path, name, "should be a domain with at least two segments separated by dots")];
  return labels.flatMap((label) => wellFormed(path, label, dnsLabelProblems));
}

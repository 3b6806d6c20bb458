import { describeFieldErrors, type FieldError, type FieldErrorReason, invalid } from "../../../api/field-errors.ts";
import type { CustomResourceSubresourceScale } from "../../../api/types/apiextensions-v1.ts";
import { valueAt } from "../../../api/values.ts";
import { type FieldErrors, MAX_INT32, VALID } from "../../kinds/validation/fields.ts";
import type { ObjectWrite } from "../checks.ts";
import { schemaOfVersion, splitSimplePath } from "../schema-node.ts";
import { embeddedErrors, repeatedItems } from "./extensions.ts";
import { type Part, partsOf, ROOT_FIELD } from "./parts.ts";
import { hasRules, runRules } from "./run-rules.ts";
import { validateValue } from "./values.ts";

/** Rules take for granted what these errors deny: types, required fields and bounded sizes. */
const BLOCKS_RULES: ReadonlySet<FieldErrorReason> = new Set([
  "FieldValueTypeInvalid",
  "FieldValueRequired",
  "FieldValueNotSupported",
  "FieldValueTooLong",
  "FieldValueTooMany",
]);
const RULES_SKIPPED =
  "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation";

/** Everything that a definition asks of one of its objects. */
export function validateObject({ version, kind, object, previous, isStatus, warn }: ObjectWrite): FieldErrors {
  if (object.kind !== kind) return [invalid("kind", object.kind, `must be ${kind}`)];
  const node = schemaOfVersion(version);
  const root: Part = { node, path: "", value: object, previous };
  const checked = isStatus ? partsOf(root, "dot").filter(({ path }) => path === "status") : [root];
  const errors = [
    ...checked.flatMap(validateValue),
    ...scaleErrors(version.subresources?.scale, object, isStatus),
    ...(isStatus ? VALID : embeddedErrors(root)),
    ...newRepeats(root),
  ];
  if (!hasRules(node)) return errors;
  if (errors.some(({ reason }) => BLOCKS_RULES.has(reason)))
    return [...errors, invalid(ROOT_FIELD, null, RULES_SKIPPED)];
  const findings = runRules(root, true);
  for (const error of findings.tolerated) warn(describeFieldErrors([error]));
  return [...errors, ...findings.errors];
}

/** An object that was stored with repeats may keep having them. */
function newRepeats({ node, path, value, previous }: Part): FieldErrors {
  const errors = [...repeatedItems({ node, path, value })];
  return errors.length > 0 && repeatedItems({ node, path, value: previous }).next().done ? errors : VALID;
}

function* scaleErrors(
  scale: CustomResourceSubresourceScale | undefined,
  object: unknown,
  isStatus: boolean,
): Generator<FieldError> {
  if (scale === undefined) return;
  const { specReplicasPath, statusReplicasPath, labelSelectorPath } = scale;
  for (const path of isStatus ? [statusReplicasPath] : [specReplicasPath, statusReplicasPath]) {
    const count = valueAt(object, splitSimplePath(path)) ?? 0;
    const isCount = typeof count === "number" && Number.isInteger(count) && count >= 0 && count <= MAX_INT32;
    if (!isCount) yield invalid(path, count, `should be a non-negative integer of at most ${MAX_INT32}`);
  }
  if (!labelSelectorPath) return;
  const selector = valueAt(object, splitSimplePath(labelSelectorPath)) ?? "";
  if (typeof selector !== "string") yield invalid(labelSelectorPath, selector, "should be a string");
}

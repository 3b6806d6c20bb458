import { ApiError } from "../../../api/errors.ts";
import { disallowed, type FieldError, invalid } from "../../../api/field-errors.ts";
import { type FieldErrors, VALID } from "../../kinds/validation/fields.ts";
import { prune } from "../prune.ts";
import { PRESERVES, RULES, type SchemaNode } from "../schema-node.ts";
import { embeddedErrors } from "./extensions.ts";
import { keywordErrors, unsupportedKeywords } from "./keywords.ts";
import { ROOT_FIELD } from "./parts.ts";
import { type Place, placesIn } from "./places.ts";
import { ruleErrors, ruleFormErrors } from "./rule-checks.ts";
import { runRules } from "./run-rules.ts";
import { constraintsIn, structuralErrors } from "./structural.ts";
import { validateValue } from "./values.ts";

/** A write to `/status` is checked against the status alone, so the root must not tie the status to the rest. */
const ROOT_KEYWORDS_WITH_STATUS: ReadonlySet<string> = new Set([
  ...["description", "title", "example", "externalDocs", "type", "format", "required", "properties", "items"],
  ...["maximum", "exclusiveMaximum", "minimum", "exclusiveMinimum", "multipleOf", "maxLength", "minLength", "pattern"],
  ...["maxItems", "minItems", "uniqueItems", PRESERVES, RULES],
]);

/** Checks a version's schema in stages, since each takes the one before for granted: structure, defaults, rules. */
export function validateSchema(root: SchemaNode, path: string, hasStatus: boolean): FieldErrors {
  const places = placesIn(root, path);
  const unsupported = places
    .flatMap((place) => [place, ...constraintsIn(place)])
    .flatMap(({ node, path }) => [...unsupportedKeywords(node, path)]);
  const local = places.flatMap((place) => [...keywordErrors(place), ...ruleFormErrors(place)]);
  const errors = [...rootErrors(root, path, hasStatus), ...unsupported, ...local];
  if (unsupported.length > 0) return errors;
  if (places.some(({ node }) => node.$schema))
    return [...errors, invalid(path, "", "OpenAPIV3Schema 'schema' is not supported")];

  const structural = places.flatMap((place) => [...structuralErrors(place)]);
  if (structural.length > 0) return [...errors, ...structural];
  const defaults = places.flatMap(defaultErrors);
  if (defaults.length > 0) return [...errors, ...defaults];
  const sound = places.filter((place) => !local.some(({ field }) => field.startsWith(`${place.path}.`)));
  return [...errors, ...ruleErrors(sound, path)];
}

function* rootErrors(root: SchemaNode, path: string, hasStatus: boolean): Generator<FieldError> {
  if (root.nullable) yield disallowed(`${path}.nullable`, "nullable cannot be true at the root");
  const keyword = hasStatus && Object.keys(root).find((each) => !ROOT_KEYWORDS_WITH_STATUS.has(each));
  if (keyword)
    yield invalid(path, keyword, "is not allowed at the root of the schema if the status subresource is enabled");
}

/** A default must be a value that the schema would keep whole and accept. */
function defaultErrors({ node, path: schemaPath, level, withinObjectField }: Place): FieldErrors {
  const value = node.default;
  if (value === undefined) return VALID;
  const path = `${schemaPath}.default`;
  const problem = withinObjectField ? undefined : pruningProblem(node, level === "root");
  if (problem) return [invalid(path, value, problem)];
  const part = { node, path, value };
  const errors = [...embeddedErrors(part), ...validateValue(part)];
  if (errors.length > 0) return errors.map((error) => (error.field === ROOT_FIELD ? { ...error, field: path } : error));
  const onUpdate = runRules({ ...part, previous: value }, level === "root");
  const failures = [...onUpdate.errors, ...onUpdate.tolerated];
  return failures.length > 0 ? failures : runRules(part, level === "root").errors;
}

function pruningProblem(node: SchemaNode, isRoot: boolean): string | undefined {
  try {
    const { unknownFields } = prune(node, node.default, undefined, isRoot);
    return unknownFields.length > 0 ? "must not have unknown fields" : undefined;
  } catch (error) {
    if (error instanceof ApiError) return error.message;
    throw error;
  }
}

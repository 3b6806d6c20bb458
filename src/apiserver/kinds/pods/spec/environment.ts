import { invalid } from "../../../../api/field-errors.ts";
import { configKeyProblems, dnsSubdomainProblems } from "../../../../api/names.ts";
import type { ConfigMapKeySelector, EnvFromSource, EnvVar, EnvVarSource } from "../../../../api/types/core-v1.ts";
import {
  each,
  type FieldErrors,
  invalidIf,
  optional,
  requiredName,
  VALID,
  wellFormed,
} from "../../validation/fields.ts";
import { FIELDS_FOR_VARIABLES, validateFieldRef, validateResourceFieldRef } from "./downward.ts";

const PRINTABLE_WITHOUT_EQUALS = /^[ -<>-~]+$/;
const ONE_AT_A_TIME = "may not have more than one field specified at a time";

function variableNameProblems(name: string): string[] {
  if (PRINTABLE_WITHOUT_EQUALS.test(name)) return [];
  return ["a valid environment variable name must consist only of printable ASCII characters other than '='"];
}

export function validateVariable(path: string, { name, value, valueFrom }: EnvVar): FieldErrors {
  const nameErrors = requiredName(`${path}.name`, name, variableNameProblems);
  if (valueFrom === undefined) return nameErrors;
  const sourcePath = `${path}.valueFrom`;
  return [
    ...nameErrors,
    ...optional(`${sourcePath}.fieldRef`, valueFrom.fieldRef, (refPath, ref) =>
      validateFieldRef(refPath, ref, FIELDS_FOR_VARIABLES),
    ),
    ...optional(`${sourcePath}.resourceFieldRef`, valueFrom.resourceFieldRef, validateResourceFieldRef),
    ...optional(`${sourcePath}.configMapKeyRef`, valueFrom.configMapKeyRef, validateKeyRef),
    ...optional(`${sourcePath}.secretKeyRef`, valueFrom.secretKeyRef, validateKeyRef),
    ...hasOneSource(sourcePath, valueFrom, value),
  ];
}

function hasOneSource(path: string, source: EnvVarSource, value: string | undefined): FieldErrors {
  const count = Object.values(source).filter(Boolean).length;
  if (count === 0) {
    return [
      invalid(path, "", "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"),
    ];
  }
  if (value) return [invalid(path, "", "may not be specified when `value` is not empty")];
  return invalidIf(count > 1, path, "", ONE_AT_A_TIME);
}

function validateKeyRef(path: string, { name = "", key }: ConfigMapKeySelector): FieldErrors {
  return [
    ...wellFormed(`${path}.name`, name, dnsSubdomainProblems),
    ...requiredName(`${path}.key`, key, configKeyProblems),
  ];
}

export function validateEnvFrom(path: string, sources: readonly EnvFromSource[] | undefined): FieldErrors {
  if (sources === undefined) return VALID;
  return each(path, sources, (itemPath, { prefix, configMapRef, secretRef }) => [
    ...wellFormed(`${itemPath}.prefix`, prefix, variableNameProblems),
    ...optional(`${itemPath}.configMapRef`, configMapRef, validateSourceName),
    ...optional(`${itemPath}.secretRef`, secretRef, validateSourceName),
    ...invalidIf(!configMapRef && !secretRef, path, "", "must specify one of: `configMapRef` or `secretRef`"),
    ...invalidIf(Boolean(configMapRef && secretRef), path, "", ONE_AT_A_TIME),
  ]);
}

/** Kubernetes checks these names as prefixes, so a final dash passes. */
function validateSourceName(path: string, { name }: { readonly name?: string }): FieldErrors {
  return requiredName(`${path}.name`, name, (text) => dnsSubdomainProblems(text.replace(/.-$/, "a")));
}

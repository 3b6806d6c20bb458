import {
  ClusterOverridePolicies,
  type DocumentEdit,
  type FieldOverrider,
  type ImageOverrider,
  type KeysOverrider,
  OverridePolicies,
  type OverridePolicy,
  type OverrideRule,
  type Overriders,
  type WordsOverrider,
} from "../../../api/fleet/policy.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  optional,
  present,
  requiredOneOf,
  type Validator,
} from "../validation/fields.ts";
import { validateAnnotations, validateLabels } from "../validation/metadata.ts";
import { likeCustomResource } from "./common.ts";
import { selectorsIn, validateAffinity, validateSelectors } from "./placement.ts";
import { overrideSchema } from "./schemas/override.ts";

function validateOperator(path: string, operator: string): FieldErrors {
  return requiredOneOf(`${path}.operator`, operator, ["add", "remove", "replace"]);
}

function validatePointer(path: string, pointer: string): FieldErrors {
  return invalidIf(!pointer.startsWith("/"), path, pointer, 'must be a JSON pointer, which starts with "/"');
}

function validateImage(path: string, { component, operator, predicate }: ImageOverrider): FieldErrors {
  return [
    ...requiredOneOf(`${path}.component`, component, ["Registry", "Repository", "Tag"]),
    ...validateOperator(path, operator),
    ...optional(`${path}.predicate.path`, predicate?.path, validatePointer),
  ];
}

function validateWords(path: string, { containerName, operator }: WordsOverrider): FieldErrors {
  return [
    ...present(`${path}.containerName`, containerName),
    ...requiredOneOf(`${path}.operator`, operator, ["add", "remove"]),
  ];
}

function keysValidator(validateEntries: Validator<KeysOverrider["value"]>): Validator<KeysOverrider> {
  return (path, { operator, value }) => [
    ...validateOperator(path, operator),
    ...validateEntries(`${path}.value`, value),
  ];
}

function validateEdit(path: string, { subPath, operator }: DocumentEdit): FieldErrors {
  return [...validatePointer(`${path}.subPath`, subPath), ...validateOperator(path, operator)];
}

function validateField(path: string, { fieldPath, json, yaml }: FieldOverrider): FieldErrors {
  return [
    ...validatePointer(`${path}.fieldPath`, fieldPath),
    ...disallowedIf(Boolean(json && yaml), path, "may have json or yaml, but not both"),
    ...each(`${path}.json`, json, validateEdit),
    ...each(`${path}.yaml`, yaml, validateEdit),
  ];
}

function validateOverriders(path: string, overriders: Overriders): FieldErrors {
  return [
    ...each(`${path}.imageOverrider`, overriders.imageOverrider, validateImage),
    ...each(`${path}.commandOverrider`, overriders.commandOverrider, validateWords),
    ...each(`${path}.argsOverrider`, overriders.argsOverrider, validateWords),
    ...each(`${path}.labelsOverrider`, overriders.labelsOverrider, keysValidator(validateLabels)),
    ...each(`${path}.annotationsOverrider`, overriders.annotationsOverrider, keysValidator(validateAnnotations)),
    ...each(`${path}.fieldOverrider`, overriders.fieldOverrider, validateField),
    ...each(`${path}.plaintext`, overriders.plaintext, (itemPath, item) => [
      ...validatePointer(`${itemPath}.path`, item.path),
      ...validateOperator(itemPath, item.operator),
    ]),
  ];
}

function validateRule(path: string, { targetCluster, overriders }: Partial<OverrideRule>): FieldErrors {
  return [
    ...optional(`${path}.targetCluster`, targetCluster, validateAffinity),
    ...optional(`${path}.overriders`, overriders, validateOverriders),
  ];
}

function validate({ metadata, spec }: OverridePolicy): FieldErrors {
  // Go clients always send `overriders: {}`.
  const hasOlderForm = spec.targetCluster !== undefined || Object.keys(spec.overriders ?? {}).length > 0;
  const hasBothForms = hasOlderForm && spec.overrideRules !== undefined;
  return [
    ...validateSelectors(spec.resourceSelectors, metadata.namespace),
    ...disallowedIf(hasBothForms, "spec.overrideRules", "cannot co-exist with spec.targetCluster or spec.overriders"),
    ...validateRule("spec", spec),
    ...each("spec.overrideRules", spec.overrideRules, validateRule),
  ];
}

function prepare(policy: OverridePolicy): OverridePolicy {
  const resourceSelectors = selectorsIn(policy.metadata.namespace, policy.spec.resourceSelectors);
  return withFields(policy, { spec: withFields(policy.spec, { resourceSelectors }) });
}

export function overridePolicies(): Resource[] {
  const shared = { ...likeCustomResource(overrideSchema()), prepare, validate, columns: [nameColumn, ageColumn] };
  return [OverridePolicies, ClusterOverridePolicies].map((type) => defineResource<OverridePolicy>({ type, ...shared }));
}

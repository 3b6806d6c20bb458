import { invalid, required } from "../../api/field-errors.ts";
import {
  dns1035LabelProblems,
  dnsSubdomainProblems,
  pathSegmentProblems,
  qualifiedNameProblems,
} from "../../api/names.ts";
import { splitApiVersion } from "../../api/resource-type.ts";
import {
  type MatchResources,
  type NamedRuleWithOperations,
  type ParamKind,
  type ParamRef,
  ValidatingAdmissionPolicies,
  type ValidatingAdmissionPolicy,
  type ValidatingAdmissionPolicyBinding,
} from "../../api/types/admissionregistration-v1.ts";
import { deepEqual } from "../../api/values.ts";
import type { RequestContext } from "../context.ts";
import {
  disallowedIf,
  duplicates,
  each,
  type FieldErrors,
  invalidIf,
  oneOf,
  optional,
  present,
  requiredIf,
  requiredName,
  requiredOneOf,
  VALID,
  wellFormed,
} from "../kinds/validation/fields.ts";
import { validateLabelSelector } from "../kinds/validation/metadata.ts";
import {
  FAILURE_POLICIES,
  validateMatchConditions,
  validateRule,
  validateSelection,
} from "../webhooks/criteria-validation.ts";
import type { Expression } from "../webhooks/evaluator.ts";
import { CONDITION_DECLARATIONS } from "../webhooks/expressions.ts";
import { type CompiledPolicy, type CompiledValidation, compiledPolicy, paramsDeclaration } from "./compile.ts";
import { CODES_BY_REASON } from "./enforce.ts";
import { mayReadParams } from "./params.ts";

const MAX_ANNOTATIONS = 20;
const MAX_VALUE_EXPRESSION_LENGTH = 5 * 1024;
const RESERVED_WORDS =
  "true false null in as break const continue else for function if import let loop package namespace return var void while";

export function validatePolicy(
  { metadata, spec }: ValidatingAdmissionPolicy,
  previous: ValidatingAdmissionPolicy | undefined,
  context: RequestContext,
): FieldErrors {
  const { paramKind, matchConstraints } = spec;
  const { variables, validations, annotations } = compiledPolicy(spec);
  const isEmpty = validations.length + annotations.length === 0;
  const needsOne = "validations or auditAnnotations must contain at least one item";
  const declarations = { ...CONDITION_DECLARATIONS, ...paramsDeclaration(spec) };
  const hasNewKind = paramKind !== undefined && !deepEqual(paramKind, previous?.spec.paramKind);
  return [
    ...oneOf("spec.failurePolicy", spec.failurePolicy, FAILURE_POLICIES),
    ...optional("spec.paramKind", paramKind, validateParamKind),
    ...requiredIf(matchConstraints === undefined, "spec.matchConstraints"),
    ...optional("spec.matchConstraints", matchConstraints, (path, criteria) => [
      ...validateMatchResources(path, criteria),
      ...present(`${path}.resourceRules`, criteria.resourceRules),
    ]),
    ...validateMatchConditions("spec.matchConditions", spec.matchConditions, declarations),
    ...each("spec.variables", variables, (path, { name, value }) => [
      ...requiredName(`${path}.name`, name.trim(), identifierProblems),
      ...compiles(`${path}.expression`, value),
    ]),
    ...requiredIf(isEmpty, "spec.validations", needsOne),
    ...requiredIf(isEmpty, "spec.auditAnnotations", needsOne),
    ...each("spec.validations", validations, validateValidation),
    ...validateAnnotations("spec.auditAnnotations", annotations, metadata.name),
    ...disallowedIf(
      hasNewKind && !mayReadParams(context, paramKind, {}),
      "spec.paramKind",
      `user ${context.user.name} must have "get" permission on all objects of the referenced paramKind`,
    ),
  ];
}

function identifierProblems(name: string): string[] {
  const isIdentifier = /^[_a-zA-Z]\w*$/.test(name) && !RESERVED_WORDS.split(" ").includes(name);
  return isIdentifier ? [] : ["name is not a valid CEL identifier"];
}

function compiles(path: string, { source, error }: Expression): FieldErrors {
  if (source.trim() === "") return [required(path, "expression is not specified")];
  return error === undefined ? VALID : [invalid(path, source, error)];
}

function validateValidation(path: string, { test, explain, message = "", reason }: CompiledValidation): FieldErrors {
  const isBlank = message !== "" && message.trim() === "";
  return [
    ...compiles(`${path}.expression`, test),
    ...optional(`${path}.messageExpression`, explain, (at, expression) =>
      expression.source.trim() === ""
        ? [invalid(at, expression.source, "must be non-empty if specified")]
        : compiles(at, expression),
    ),
    ...invalidIf(isBlank, `${path}.message`, message, "message must be non-empty if specified"),
    ...invalidIf(/[\n\r]/.test(message.trim()), `${path}.message`, message, "message must not contain line breaks"),
    ...oneOf(`${path}.reason`, reason, [...CODES_BY_REASON.keys()]),
  ];
}

function validateAnnotations(path: string, annotations: CompiledPolicy["annotations"], policy: string): FieldErrors {
  return [
    ...invalidIf(
      annotations.length > MAX_ANNOTATIONS,
      path,
      annotations.length,
      `must not have more than ${MAX_ANNOTATIONS} auditAnnotations`,
    ),
    ...each(path, annotations, (at, { key, value }) => [
      ...wellFormed(`${at}.key`, `${policy}/${key}`, qualifiedNameProblems),
      ...(value.source.trim().length > MAX_VALUE_EXPRESSION_LENGTH
        ? [required(`${at}.valueExpression`, `must not exceed ${MAX_VALUE_EXPRESSION_LENGTH} bytes in length`)]
        : compiles(`${at}.valueExpression`, value)),
    ]),
    ...duplicates(path, annotations, ({ key }) => key, ".key"),
  ];
}

function validateParamKind(path: string, { apiVersion = "", kind }: ParamKind): FieldErrors {
  const { group, version } = splitApiVersion(apiVersion);
  const at = `${path}.apiVersion`;
  return [
    ...present(at, apiVersion),
    ...wellFormed(at, group || undefined, dnsSubdomainProblems),
    ...wellFormed(at, apiVersion ? version : undefined, dns1035LabelProblems),
    ...requiredName(`${path}.kind`, kind, (text) => dns1035LabelProblems(text.toLowerCase())),
  ];
}

function validateMatchResources(path: string, criteria: MatchResources): FieldErrors {
  return [
    ...validateSelection(path, criteria),
    ...each(`${path}.resourceRules`, criteria.resourceRules, validateNamedRule),
    ...each(`${path}.excludeResourceRules`, criteria.excludeResourceRules, validateNamedRule),
  ];
}

function validateNamedRule(path: string, rule: NamedRuleWithOperations): FieldErrors {
  return [
    ...each(`${path}.resourceNames`, rule.resourceNames, (at, name) => wellFormed(at, name, pathSegmentProblems)),
    ...duplicates(`${path}.resourceNames`, rule.resourceNames, (name) => name),
    ...validateRule(path, rule),
  ];
}

export function validateBinding(
  { spec }: ValidatingAdmissionPolicyBinding,
  previous: ValidatingAdmissionPolicyBinding | undefined,
  context: RequestContext,
): FieldErrors {
  const { policyName = "", paramRef, validationActions: actions = [] } = spec;
  const paramKind = context.server.reader.get(ValidatingAdmissionPolicies, { name: policyName })?.spec.paramKind;
  const isRepointed = policyName !== previous?.spec.policyName || !deepEqual(paramRef, previous.spec.paramRef);
  return [
    ...requiredName("spec.policyName", policyName, dnsSubdomainProblems),
    ...optional("spec.paramRef", paramRef, validateParamRef),
    ...optional("spec.matchResources", spec.matchResources, validateMatchResources),
    ...present("spec.validationActions", actions, "at least one validation action is required"),
    ...each("spec.validationActions", actions, (path, action) => oneOf(path, action, ["Audit", "Deny", "Warn"])),
    ...duplicates("spec.validationActions", actions, (action) => action),
    ...invalidIf(
      actions.includes("Deny") && actions.includes("Warn"),
      "spec.validationActions",
      actions,
      "must not contain both Deny and Warn",
    ),
    ...disallowedIf(
      paramRef !== undefined && isRepointed && !mayReadParams(context, paramKind, paramRef),
      "spec.paramRef",
      `user ${context.user.name} does not have "get" permission on the object referenced by paramRef`,
    ),
  ];
}

function validateParamRef(path: string, { name, selector, parameterNotFoundAction }: ParamRef): FieldErrors {
  const hasBoth = Boolean(name && selector);
  return [
    ...wellFormed(`${path}.name`, name, pathSegmentProblems),
    ...disallowedIf(hasBoth, `${path}.name`, "name and selector are mutually exclusive"),
    ...validateLabelSelector(`${path}.selector`, selector),
    ...disallowedIf(hasBoth, `${path}.selector`, "name and selector are mutually exclusive"),
    ...requiredIf(!name && !selector, path, "one of name or selector must be specified"),
    ...requiredOneOf(`${path}.parameterNotFoundAction`, parameterNotFoundAction, ["Deny", "Allow"]),
  ];
}

/** What a ResourceClaim asks for, and the selectors and configuration that DeviceClasses share with it. */
import { required } from "../../../api/field-errors.ts";
import {
  dnsLabelProblems,
  dnsSubdomainProblems,
  labelValueProblems,
  qualifiedNameProblems,
} from "../../../api/names.ts";
import type {
  DeviceClaim,
  DeviceClassConfiguration,
  DeviceConstraint,
  DeviceRequest,
  DeviceSelector,
  DeviceSubRequest,
  DeviceToleration,
  ExactDeviceRequest,
  ResourceClaimSpec,
} from "../../../api/types/resource-v1.ts";
import { validateCsiDriverName } from "../pods/spec/drivers.ts";
import { editEach, editIfSet, withFields } from "../validation/defaulting.ts";
import {
  each,
  type FieldErrors,
  invalidIf,
  oneOf,
  optional,
  positive,
  requiredIf,
  requiredName,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { atMostBytes } from "../validation/metadata.ts";
import { atMost, distinct, validateAttributeName, validateOpaqueData } from "./limits.ts";

export const MAX_ITEMS = 32;

const MAX_ALTERNATIVES = 8;
const MAX_EXPRESSION_BYTES = 10 * 1024;

type Wanted = ExactDeviceRequest | DeviceSubRequest;

function editRequests(spec: ResourceClaimSpec, edit: <T extends Wanted>(wanted: T) => T): ResourceClaimSpec {
  const devices = editIfSet(spec.devices, (claim) =>
    withFields(claim, {
      requests:
        claim.requests &&
        editEach(claim.requests, (request) =>
          withFields(request, {
            exactly: editIfSet(request.exactly, edit),
            firstAvailable: editEach(request.firstAvailable, edit),
          }),
        ),
    }),
  );
  return withFields(spec, { devices });
}

export function defaultRequests(spec: ResourceClaimSpec): ResourceClaimSpec {
  return editRequests(spec, (wanted) => {
    const { allocationMode = "ExactCount" } = wanted;
    const count = wanted.count ?? (allocationMode === "ExactCount" ? 1 : undefined);
    const tolerations = editEach(wanted.tolerations, defaultToleration);
    const isComplete =
      allocationMode === wanted.allocationMode && count === wanted.count && tolerations === wanted.tolerations;
    return isComplete ? wanted : { ...wanted, allocationMode, count, tolerations };
  });
}

/** Shared capacity is off by default. */
export function withoutDisabledRequests(spec: ResourceClaimSpec): ResourceClaimSpec {
  return editRequests(spec, (wanted) => (wanted.capacity ? { ...wanted, capacity: undefined } : wanted));
}

function defaultToleration(toleration: DeviceToleration): DeviceToleration {
  return withFields(toleration, { operator: toleration.operator || "Equal" });
}

function validateToleration(path: string, { key, operator, value = "", effect }: DeviceToleration): FieldErrors {
  return [
    ...wellFormed(`${path}.key`, key, qualifiedNameProblems),
    ...oneOf(`${path}.operator`, operator, ["Equal", "Exists"]),
    ...invalidIf(operator === "Exists" && value !== "", `${path}.value`, value, "must be empty for operator `Exists`"),
    ...(operator === "Equal" ? wellFormed(`${path}.value`, value, labelValueProblems) : VALID),
    ...oneOf(`${path}.effect`, effect, ["NoExecute", "NoSchedule"]),
  ];
}

export function validateSelectors(path: string, selectors: readonly DeviceSelector[] | undefined): FieldErrors {
  return atMost(path, selectors, MAX_ITEMS, (selectorPath, { cel }) => {
    if (cel === undefined) return [required(`${selectorPath}.cel`)];
    return atMostBytes(`${selectorPath}.cel.expression`, cel.expression, MAX_EXPRESSION_BYTES);
  });
}

export function validateConfiguration(path: string, { opaque }: DeviceClassConfiguration): FieldErrors {
  if (opaque === undefined) return [required(`${path}.opaque`)];
  return [
    ...validateCsiDriverName(`${path}.opaque.driver`, opaque.driver),
    ...validateOpaqueData(`${path}.opaque.parameters`, opaque.parameters),
  ];
}

function validateWanted(
  path: string,
  { deviceClassName, selectors, allocationMode, count, tolerations }: Wanted,
): FieldErrors {
  return [
    ...each(`${path}.tolerations`, tolerations, validateToleration),
    ...requiredName(`${path}.deviceClassName`, deviceClassName, dnsSubdomainProblems),
    ...validateSelectors(`${path}.selectors`, selectors),
    ...oneOf(`${path}.allocationMode`, allocationMode, ["All", "ExactCount"]),
    ...invalidIf(
      allocationMode === "All" && count !== undefined,
      `${path}.count`,
      count,
      "must not be specified when allocationMode is 'All'",
    ),
    ...(allocationMode === "ExactCount" ? positive(`${path}.count`, count) : VALID),
  ];
}

function validateAlternative(path: string, alternative: DeviceSubRequest): FieldErrors {
  return [...wellFormed(`${path}.name`, alternative.name, dnsLabelProblems), ...validateWanted(path, alternative)];
}

function validateRequest(path: string, { name, exactly, firstAvailable }: DeviceRequest): FieldErrors {
  const exactlyOne = "exactly one of `exactly` or `firstAvailable` is required";
  const byName = { max: MAX_ALTERNATIVES, keyOf: (option: DeviceSubRequest) => option.name, suffix: ".name" };
  return [
    ...wellFormed(`${path}.name`, name, dnsLabelProblems),
    ...requiredIf(!exactly && !firstAvailable, path, exactlyOne),
    ...invalidIf(Boolean(exactly && firstAvailable), path, null, `${exactlyOne}, but multiple fields are set`),
    ...optional(`${path}.exactly`, exactly, validateWanted),
    ...distinct(`${path}.firstAvailable`, firstAvailable, byName, validateAlternative),
  ];
}

/** A reference is a request's name, or `request/alternative`. */
export function validateRequestReference(path: string, reference: string, claim: DeviceClaim | undefined): FieldErrors {
  const [name, alternative, ...rest] = reference.split("/");
  const request = claim?.requests?.findLast((candidate) => candidate.name === name);
  const hasAlternative =
    alternative === undefined || request?.firstAvailable?.some((option) => option.name === alternative);
  const detail =
    "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'";
  const isKnown = request !== undefined && hasAlternative && rest.length === 0;
  return [
    ...reference.split("/").flatMap((part) => wellFormed(path, part, dnsLabelProblems)),
    ...invalidIf(!isKnown, path, reference, detail),
  ];
}

export function validateRequestReferences(
  path: string,
  references: readonly string[] | undefined,
  claim: DeviceClaim | undefined,
): FieldErrors {
  return distinct(path, references, { max: MAX_ITEMS, keyOf: (reference) => reference }, (referencePath, reference) =>
    validateRequestReference(referencePath, reference, claim),
  );
}

function validateConstraint(
  path: string,
  { requests, matchAttribute }: DeviceConstraint,
  claim: DeviceClaim,
): FieldErrors {
  const attributePath = `${path}.matchAttribute`;
  const references = validateRequestReferences(`${path}.requests`, requests, claim);
  if (matchAttribute === undefined) return [...references, required(attributePath)];
  return [
    ...references,
    ...validateAttributeName(attributePath, matchAttribute),
    ...invalidIf(
      matchAttribute !== "" && !matchAttribute.includes("/"),
      attributePath,
      matchAttribute,
      "must include a domain",
    ),
  ];
}

export function validateClaimedDevices(path: string, claim: DeviceClaim = {}): FieldErrors {
  return [
    ...distinct(
      `${path}.requests`,
      claim.requests,
      { max: MAX_ITEMS, keyOf: ({ name }) => name, suffix: ".name" },
      validateRequest,
    ),
    ...atMost(`${path}.constraints`, claim.constraints, MAX_ITEMS, (constraintPath, constraint) =>
      validateConstraint(constraintPath, constraint, claim),
    ),
    ...atMost(`${path}.config`, claim.config, MAX_ITEMS, (configPath, config) => [
      ...validateRequestReferences(`${configPath}.requests`, config.requests, claim),
      ...validateConfiguration(configPath, config),
    ]),
  ];
}

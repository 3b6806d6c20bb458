import { disallowed, duplicate, invalid, required, valueNotFound } from "../../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems, qualifiedNameProblems } from "../../../../api/names.ts";
import { Quantity } from "../../../../api/quantity.ts";
import type { PodResourceClaim, PodSpec, ResourceClaim, ResourceRequirements } from "../../../../api/types/core-v1.ts";
import { own } from "../../../../api/values.ts";
import {
  disallowedIf,
  each,
  eachEntry,
  type FieldErrors,
  invalidIf,
  isRepeat,
  oneOf,
  requiredName,
  VALID,
  type Validator,
  wellFormed,
} from "../../validation/fields.ts";
import {
  canOvercommit,
  compareAmounts,
  containerResourceProblems,
  isHugePages,
  isPodLevelResource,
  type ResourceList,
  validateAmount,
} from "../../validation/resources.ts";
import { containerTotals } from "../totals.ts";

export function validateContainerResources(path: string, resources: ResourceRequirements, spec: PodSpec): FieldErrors {
  return [
    ...validateAmounts(path, resources, validateContainerResourceName),
    ...validateClaimUses(`${path}.claims`, resources.claims, spec),
  ];
}

export function validateOverhead(path: string, overhead: ResourceList): FieldErrors {
  return validateAmounts(path, { limits: overhead }, validateContainerResourceName);
}

function validateContainerResourceName(path: string, name: string): FieldErrors {
  return wellFormed(path, name, containerResourceProblems);
}

function validateAmounts(path: string, resources: ResourceRequirements, validateName: Validator<string>): FieldErrors {
  const { limits, requests } = resources;
  if (limits === undefined && requests === undefined) return VALID;
  const names = [...Object.keys(limits ?? {}), ...Object.keys(requests ?? {})];
  const hasOnlyHugePages = names.some(isHugePages) && !names.includes("cpu") && !names.includes("memory");
  return [
    ...eachEntry(limits, (name, amount) => validateEntry(`${path}.limits[${name}]`, name, amount, validateName)),
    ...eachEntry(requests, (name, amount) => [
      ...validateEntry(`${path}.requests[${name}]`, name, amount, validateName),
      ...requestFitsLimit(path, name, amount, own(limits, name)),
    ]),
    ...disallowedIf(hasOnlyHugePages, path, "HugePages require cpu or memory"),
  ];
}

function validateEntry(path: string, name: string, amount: string, validateName: Validator<string>): FieldErrors {
  return [
    ...validateName(path, name),
    ...validateAmount(path, name, amount),
    ...(isHugePages(name) ? validateWholePages(path, name, amount) : VALID),
  ];
}

function validateWholePages(path: string, name: string, amount: string): FieldErrors {
  const pageSize = Quantity.tryParse(name.slice("hugepages-".length));
  const isWhole =
    pageSize?.sign() === 1 && pageSize.isInteger() && Quantity.parse(amount).toBigInt() % pageSize.toBigInt() === 0n;
  return invalidIf(!isWhole, path, amount, `${amount} is not positive integer multiple of ${name}`);
}

function requestFitsLimit(path: string, name: string, request: string, limit: string | undefined): FieldErrors {
  if (limit === undefined) {
    return canOvercommit(name)
      ? VALID
      : [required(`${path}.limits`, "Limit must be set for non overcommitable resources")];
  }
  const order = compareAmounts(request, limit);
  if (order === 0 || (order < 0 && canOvercommit(name))) return VALID;
  const relation = canOvercommit(name) ? "less than or equal" : "equal";
  return [invalid(`${path}.requests`, request, `must be ${relation} to ${name} limit of ${limit}`)];
}

/** A container may use a claim of its pod whole, or some of its requests, but not both. */
function validateClaimUses(path: string, uses: readonly ResourceClaim[] | undefined, spec: PodSpec): FieldErrors {
  if (uses === undefined) return VALID;
  const declared = new Set(spec.resourceClaims?.map(({ name }) => name));
  const usedRequests = new Map<string, Set<string | undefined>>();
  return each(path, uses, (usePath, { name, request }) => {
    if (!name) return [required(usePath)];
    const earlier = usedRequests.get(name) ?? new Set();
    const overlaps = earlier.has(undefined) || (request === undefined ? earlier.size > 0 : earlier.has(request));
    usedRequests.set(name, earlier.add(request));
    const isDeclared = declared.has(name);
    return [
      ...(overlaps ? [duplicate(usePath, name)] : wellFormed(`${usePath}.request`, request, dnsLabelProblems)),
      ...(isDeclared ? VALID : [valueNotFound(usePath, name)]),
    ];
  });
}

export function validatePodClaims(path: string, claims: readonly PodResourceClaim[]): FieldErrors {
  const names = new Set<string>();
  return each(path, claims, (claimPath, claim) => {
    const { name, resourceClaimName, resourceClaimTemplateName } = claim;
    const hasOneSource = (resourceClaimName === undefined) !== (resourceClaimTemplateName === undefined);
    const nameErrors = requiredName(`${claimPath}.name`, name, dnsLabelProblems);
    return [
      ...(name && isRepeat(names, name) ? [duplicate(`${claimPath}.name`, name)] : nameErrors),
      ...invalidIf(
        !hasOneSource,
        claimPath,
        claim,
        "must specify exactly one of: `resourceClaimName`, `resourceClaimTemplateName`",
      ),
      ...wellFormed(`${claimPath}.resourceClaimName`, resourceClaimName, dnsSubdomainProblems),
      ...wellFormed(`${claimPath}.resourceClaimTemplateName`, resourceClaimTemplateName, dnsSubdomainProblems),
    ];
  });
}

/** `spec.resources` is a budget for the whole pod, so its containers must fit in it. */
export function validatePodLevelResources(path: string, resources: ResourceRequirements, spec: PodSpec): FieldErrors {
  if (spec.os?.name === "windows") return [disallowed(path, "may not be set for a windows pod")];
  const requested = containerTotals(spec, "requests");
  const limited = containerTotals(spec, "limits");
  const coversTotal = (side: string, name: string, amount: string, total: Quantity | undefined): FieldErrors =>
    invalidIf(
      total?.compare(Quantity.parse(amount)) === 1,
      `${path}.${side}[${name}]`,
      amount,
      `must be greater than or equal to aggregate container ${side} of ${total}`,
    );
  return [
    ...disallowedIf(
      resources.claims !== undefined,
      `${path}.claims`,
      "claims may not be set for Resources at pod-level",
    ),
    ...validateAmounts(path, resources, validatePodResourceName),
    ...validateClaimUses(`${path}.claims`, resources.claims, spec),
    ...eachEntry(resources.requests, (name, amount) => coversTotal("requests", name, amount, requested.get(name))),
    ...eachEntry(resources.limits, (name, amount) =>
      isHugePages(name) ? coversTotal("limits", name, amount, limited.get(name)) : VALID,
    ),
    ...each(`${path}.containers`, spec.containers, (containerPath, container) =>
      eachEntry(container.resources?.limits, (name, limit) => {
        const podLimit = own(resources.limits, name);
        const exceeds = podLimit !== undefined && compareAmounts(limit, podLimit) > 0;
        return invalidIf(
          exceeds,
          `${containerPath}[${name}].limits`,
          limit,
          `must be less than or equal to pod limits of ${podLimit}`,
        );
      }),
    ),
  ];
}

function validatePodResourceName(path: string, name: string): FieldErrors {
  const syntaxErrors = wellFormed(path, name, qualifiedNameProblems);
  if (syntaxErrors.length > 0 || isPodLevelResource(name)) return syntaxErrors;
  const isKnown = name.includes("/") || name === "ephemeral-storage" || name === "storage";
  return isKnown
    ? oneOf(path, name, ["cpu", "hugepages-", "memory"])
    : [invalid(path, name, "must be a standard resource type or fully qualified")];
}

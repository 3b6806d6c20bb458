import { qualifiedNameProblems } from "../../../api/names.ts";
import type { FieldSelectorAttributes, SubjectAccessReview } from "../../../api/types/authorization-v1.ts";
import type { FieldSelectorRequirement } from "../../../api/types/meta-v1.ts";
import {
  each,
  type FieldErrors,
  invalidIf,
  optional,
  present,
  requiredIf,
  VALID,
  type Validator,
  wellFormed,
} from "../../kinds/validation/fields.ts";
import { validateSetOperator } from "../../kinds/validation/metadata.ts";

/** `namespace` is set for a local review, which may ask only about resources in that namespace. */
export type ReviewScope = { readonly needsUser: boolean; readonly namespace: string | undefined };

const RESOURCE = "spec.resourceAttributes";
const PATH = "spec.nonResourceAttributes";
const KNOWN_OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist"];

export function validateAccessReview(review: SubjectAccessReview, { needsUser, namespace }: ReviewScope): FieldErrors {
  const { resourceAttributes: resource, nonResourceAttributes: path, user, groups } = review.spec;
  const { managedFields: _, namespace: _namespace, ...metadata } = review.metadata;
  const isLocal = Boolean(namespace);
  const isElsewhere = isLocal && resource !== undefined && resource.namespace !== namespace;
  const exactlyOne = "exactly one of nonResourceAttributes or resourceAttributes must be specified";
  return [
    ...invalidIf(Boolean(resource && path), PATH, path, "cannot be specified in combination with resourceAttributes"),
    ...invalidIf(!resource && !path, RESOURCE, null, exactlyOne),
    ...invalidIf(
      needsUser && !user && !groups?.length,
      "spec.user",
      "",
      "at least one of user or group must be specified",
    ),
    ...optional(`${RESOURCE}.fieldSelector`, resource?.fieldSelector, selectorValidator(validateFieldRequirement)),
    ...optional(`${RESOURCE}.labelSelector`, resource?.labelSelector, selectorValidator(validateLabelRequirement)),
    ...invalidIf(Object.values(metadata).some(Boolean), "metadata", metadata, "must be empty"),
    ...invalidIf(isElsewhere, `${RESOURCE}.namespace`, resource?.namespace ?? "", "must match metadata.namespace"),
    ...invalidIf(isLocal && path !== undefined, PATH, path, "disallowed on this kind of request"),
  ];
}

function selectorValidator(
  validateRequirement: Validator<FieldSelectorRequirement>,
): Validator<FieldSelectorAttributes> {
  return (path, { rawSelector, requirements }) => {
    const hasBoth = Boolean(rawSelector && requirements?.length);
    const hasNeither = !rawSelector && !requirements?.length;
    return [
      ...invalidIf(hasBoth, `${path}.rawSelector`, rawSelector, "may not specified at the same time as requirements"),
      ...requiredIf(
        hasNeither,
        `${path}.requirements`,
        `when ${path} is specified, requirements or rawSelector is required`,
      ),
      ...each(`${path}.requirements`, requirements, validateRequirement),
    ];
  };
}

function validateFieldRequirement(path: string, requirement: FieldSelectorRequirement): FieldErrors {
  return [...present(`${path}.key`, requirement.key, "must be specified"), ...validateOperator(path, requirement)];
}

function validateLabelRequirement(path: string, requirement: FieldSelectorRequirement): FieldErrors {
  return [...validateOperator(path, requirement), ...wellFormed(`${path}.key`, requirement.key, qualifiedNameProblems)];
}

/** A newer server may pass on an operator that we do not know. It is ignored, not refused. */
function validateOperator(path: string, requirement: FieldSelectorRequirement): FieldErrors {
  return KNOWN_OPERATORS.includes(requirement.operator) ? validateSetOperator(path, requirement) : VALID;
}

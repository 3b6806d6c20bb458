/** A pod's spec is fixed, but for the few changes here. */
import { disallowed, invalid } from "../../../api/field-errors.ts";
import { hasLabels } from "../../../api/labels.ts";
import type { Container, NodeSelectorTerm, PodSpec, Toleration } from "../../../api/types/core-v1.ts";
import { deepEqual, type Int64, type JsonRecord, own } from "../../../api/values.ts";
import { disallowedIf, each, type FieldErrors, invalidIf, VALID } from "../validation/fields.ts";
import { editOwnContainers } from "./containers.ts";
import { sameAmounts } from "./equality.ts";

const CHANGEABLE = [
  "`spec.containers[*].image`",
  "`spec.initContainers[*].image`",
  "`spec.activeDeadlineSeconds`",
  "`spec.tolerations` (only additions to existing tolerations)",
  "`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)",
];
const TERMS_PATH = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms";

export function validateSpecChanges(spec: PodSpec, previous: PodSpec): FieldErrors {
  for (const list of ["containers", "initContainers"] as const) {
    if (spec[list]?.length !== previous[list]?.length)
      return [disallowed(`spec.${list}`, "pod updates may not add or remove containers")];
  }
  const deadlineErrors = validateDeadline(spec.activeDeadlineSeconds, previous.activeDeadlineSeconds);
  if (deadlineErrors.length > 0 && spec.activeDeadlineSeconds !== undefined) return deadlineErrors;
  const isGated = previous.schedulingGates !== undefined;
  return [
    ...deadlineErrors,
    ...validateTolerationsKept(spec.tolerations, previous.tolerations),
    ...each("spec.schedulingGates", spec.schedulingGates, (path, { name }) =>
      disallowedIf(
        !previous.schedulingGates?.some((gate) => gate.name === name),
        `${path}.name`,
        `only deletion is allowed, but found new scheduling gate '${name}'`,
      ),
    ),
    ...(isGated ? validateNarrowing(spec, previous) : VALID),
    ...validateRestUnchanged(fixedPart(spec, isGated), fixedPart(previous, isGated)),
  ];
}

function validateDeadline(seconds: Int64 | undefined, previous: Int64 | undefined): FieldErrors {
  const path = "spec.activeDeadlineSeconds";
  if (previous === undefined) return VALID;
  if (seconds === undefined) return [invalid(path, seconds, "must not update from a positive integer to nil value")];
  return invalidIf(seconds > previous, path, seconds, "must be less than or equal to previous value");
}

function validateTolerationsKept(
  tolerations: readonly Toleration[] = [],
  previous: readonly Toleration[] = [],
): FieldErrors {
  const untimed = (toleration: Toleration): Toleration => ({ ...toleration, tolerationSeconds: undefined });
  const isKept = (old: Toleration): boolean =>
    tolerations.some((toleration) => deepEqual(untimed(toleration), untimed(old)));
  return disallowedIf(
    !previous.every(isKept),
    "spec.tolerations",
    "existing toleration can not be modified except its tolerationSeconds",
  );
}

/** While a pod is gated, whoever holds the gate may narrow the choice of nodes, but never widen it. */
function validateNarrowing(spec: PodSpec, previous: PodSpec): FieldErrors {
  const keepsSelector = hasLabels(previous.nodeSelector ?? {}, spec.nodeSelector);
  return [
    ...invalidIf(
      !keepsSelector,
      "spec.nodeSelector",
      spec.nodeSelector,
      "only additions to spec.nodeSelector are allowed (no mutations or deletions)",
    ),
    ...validateTermsNarrowed(requiredTerms(spec), requiredTerms(previous)),
  ];
}

function requiredTerms({ affinity }: PodSpec): readonly NodeSelectorTerm[] {
  return affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
}

function validateTermsNarrowed(terms: readonly NodeSelectorTerm[], previous: readonly NodeSelectorTerm[]): FieldErrors {
  if (previous.length === 0) return VALID;
  if (terms.length !== previous.length)
    return [invalid(TERMS_PATH, terms, "no additions/deletions to non-empty NodeSelectorTerms list are allowed")];
  return each(TERMS_PATH, terms, (path, term, index) =>
    invalidIf(
      !narrows(term, previous[index] ?? {}),
      path,
      term,
      "only additions are allowed (no mutations or deletions)",
    ),
  );
}

function narrows(term: NodeSelectorTerm, previous: NodeSelectorTerm): boolean {
  // An empty term matches no node, so adding to it would widen it.
  if (!previous.matchExpressions && !previous.matchFields) return deepEqual(term, previous);
  return (["matchExpressions", "matchFields"] as const).every((list) =>
    (previous[list] ?? []).every((requirement, index) => deepEqual(term[list]?.[index], requirement)),
  );
}

/** The spec without what may change. */
function fixedPart(spec: PodSpec, isGated: boolean): JsonRecord {
  const withoutImages = editOwnContainers(spec, (container): Container => ({ ...container, image: undefined }));
  const fixed = {
    ...withoutImages,
    activeDeadlineSeconds: undefined,
    tolerations: undefined,
    schedulingGates: undefined,
  };
  return isGated
    ? { ...fixed, nodeSelector: undefined, affinity: { ...spec.affinity, nodeAffinity: undefined } }
    : fixed;
}

function validateRestUnchanged(fixed: JsonRecord, previous: JsonRecord): FieldErrors {
  const changed = Object.keys({ ...previous, ...fixed }).filter(
    (field) => !sameAmounts(own(fixed, field), own(previous, field)),
  );
  if (changed.length === 0) return VALID;
  const found = changed.map((field) => `spec.${field}`).join(", ");
  return [
    disallowed(
      "spec",
      `pod updates may not change fields other than ${CHANGEABLE.join(",")}\nThis update changes ${found}`,
    ),
  ];
}

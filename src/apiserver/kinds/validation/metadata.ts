import { disallowed, type FieldError, invalid, required, tooLong } from "../../../api/field-errors.ts";
import {
  dnsLabelProblems,
  labelValueProblems,
  pathSegmentProblems,
  qualifiedNameProblems,
} from "../../../api/names.ts";
import type {
  Condition,
  LabelSelector,
  LabelSelectorRequirement,
  ManagedFieldsEntry,
  ObjectMeta,
  OwnerReference,
} from "../../../api/types/meta-v1.ts";
import {
  disallowedIf,
  duplicates,
  each,
  eachEntry,
  type FieldErrors,
  invalidIf,
  nonNegative,
  oneOf,
  present,
  requiredName,
  unchanged,
  VALID,
  wellFormed,
} from "./fields.ts";

type TextMap = Readonly<Record<string, string>>;

export type MetadataRules = { readonly namespaced: boolean; nameProblems(name: string): readonly string[] };

const MAX_ANNOTATIONS_BYTES = 256 * 1024;
const MAX_MANAGER_BYTES = 128;
const MAX_SUBRESOURCE_BYTES = 256;
const MAX_REASON_BYTES = 1024;
const MAX_MESSAGE_BYTES = 32 * 1024;
const CONDITION_REASON = /^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$/;
const UNPRINTABLE = /[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/u;

/** The rules that hold for every kind. Parts that an update shares with `previous` were checked when they were stored. */
export function validateMetadata(
  metadata: ObjectMeta,
  previous: ObjectMeta | undefined,
  rules: MetadataRules,
): FieldError[] {
  if (metadata === previous) return [];
  const { labels, annotations, ownerReferences, finalizers, managedFields } = metadata;
  return [
    ...(previous ? validateChanges(metadata, previous) : validateIdentity(metadata, rules)),
    ...(labels === previous?.labels ? VALID : validateLabels("metadata.labels", labels)),
    ...(annotations === previous?.annotations ? VALID : validateAnnotations("metadata.annotations", annotations)),
    ...(ownerReferences === previous?.ownerReferences ? VALID : validateOwners(ownerReferences)),
    ...(finalizers === previous?.finalizers ? VALID : validateFinalizers("metadata.finalizers", finalizers)),
    ...each("metadata.managedFields", managedFields, (path, entry) =>
      previous?.managedFields?.includes(entry) ? VALID : validateManagedFields(path, entry),
    ),
  ];
}

function validateIdentity(
  { name, generateName, namespace, generation }: ObjectMeta,
  rules: MetadataRules,
): FieldErrors {
  return [
    ...wellFormed("metadata.generateName", generateName, (prefix) => prefixProblems(prefix, rules)),
    ...present("metadata.name", name, "name or generateName is required"),
    ...wellFormed("metadata.name", name || undefined, (text) => nameProblems(text, rules)),
    ...(rules.namespaced
      ? requiredName("metadata.namespace", namespace, dnsLabelProblems)
      : disallowedIf(Boolean(namespace), "metadata.namespace", "not allowed on this type")),
    ...nonNegative("metadata.generation", generation),
  ];
}

/** Whatever its kind allows, a name must also fit in a URL. */
function nameProblems(name: string, rules: MetadataRules): readonly string[] {
  const problems = rules.nameProblems(name);
  return problems.length > 0 ? problems : pathSegmentProblems(name);
}

/** A suffix will follow, so a prefix may end in a dash, and may be `.` where a name may not. */
function prefixProblems(prefix: string, rules: MetadataRules): readonly string[] {
  if (rules.nameProblems === pathSegmentProblems) return pathSegmentProblems(`${prefix}a`);
  return rules.nameProblems(prefix.length > 1 && prefix.endsWith("-") ? `${prefix.slice(0, -2)}a` : prefix);
}

function validateChanges(metadata: ObjectMeta, previous: ObjectMeta): FieldErrors {
  const { generation = 0, deletionGracePeriodSeconds } = metadata;
  return [
    ...(previous.deletionTimestamp === undefined ? VALID : noNewFinalizers(metadata, previous)),
    ...invalidIf(generation < (previous.generation ?? 0), "metadata.generation", generation, "must not be decremented"),
    ...unchanged("metadata.name", metadata.name, previous.name),
    ...unchanged("metadata.namespace", metadata.namespace, previous.namespace),
    ...unchanged("metadata.uid", metadata.uid, previous.uid),
    ...unchanged("metadata.creationTimestamp", metadata.creationTimestamp, previous.creationTimestamp),
    ...unchanged("metadata.deletionTimestamp", metadata.deletionTimestamp, previous.deletionTimestamp),
    ...unchanged(
      "metadata.deletionGracePeriodSeconds",
      deletionGracePeriodSeconds,
      previous.deletionGracePeriodSeconds,
    ),
  ];
}

function noNewFinalizers({ finalizers = [] }: ObjectMeta, previous: ObjectMeta): FieldErrors {
  const added = finalizers.filter((finalizer) => !previous.finalizers?.includes(finalizer));
  if (added.length === 0) return VALID;
  const names = added.toSorted().map((name) => JSON.stringify(name));
  const detail = `no new finalizers can be added if the object is being deleted, found new finalizers []string{${names.join(", ")}}`;
  return [disallowed("metadata.finalizers", detail)];
}

export function validateLabels(path: string, labels: TextMap | undefined): FieldErrors {
  return eachEntry(labels, (key, value) => [
    ...wellFormed(path, key, qualifiedNameProblems),
    ...wellFormed(path, value, labelValueProblems),
  ]);
}

export function validateAnnotations(path: string, annotations: TextMap | undefined): FieldErrors {
  let totalBytes = 0;
  const errors = eachEntry(annotations, (key, value) => {
    totalBytes += Buffer.byteLength(key) + Buffer.byteLength(value);
    return wellFormed(path, key, (text) => qualifiedNameProblems(text.toLowerCase()));
  });
  return totalBytes > MAX_ANNOTATIONS_BYTES ? [...errors, tooLong(path, MAX_ANNOTATIONS_BYTES)] : errors;
}

function validateOwners(owners: readonly OwnerReference[] = []): FieldErrors {
  const path = "metadata.ownerReferences";
  const [first, ...otherControllers] = owners
    .filter((owner) => owner.controller)
    .map(({ kind, name }) => `${kind}/${name}`);
  return [
    ...owners.flatMap((owner) => validateOwner(path, owner)),
    ...otherControllers.map((other) =>
      invalid(
        path,
        owners,
        `Only one reference can have Controller set to true. Found "true" in references for ${first} and ${other}`,
      ),
    ),
  ];
}

function validateOwner(path: string, owner: OwnerReference): FieldErrors {
  const { apiVersion, kind, name, uid } = owner;
  const hasVersion = /^([^/]*\/)?[^/]+$/.test(apiVersion);
  const isEvent = apiVersion === "v1" && kind === "Event";
  return [
    ...invalidIf(!hasVersion, `${path}.apiVersion`, apiVersion, "version must not be empty"),
    ...invalidIf(!kind, `${path}.kind`, kind, "must not be empty"),
    ...invalidIf(!name, `${path}.name`, name, "must not be empty"),
    ...invalidIf(!uid, `${path}.uid`, uid, "must not be empty"),
    ...invalidIf(isEvent, path, owner, "/v1, Kind=Event is disallowed from being an owner"),
  ];
}

export function validateFinalizers(path: string, finalizers: readonly string[] = []): FieldErrors {
  const conflicts = finalizers.includes("orphan") && finalizers.includes("foregroundDeletion");
  return [
    ...finalizers.flatMap((finalizer) => wellFormed(path, finalizer, qualifiedNameProblems)),
    ...invalidIf(conflicts, path, finalizers, "finalizer orphan and foregroundDeletion cannot be both set"),
  ];
}

function validateManagedFields(path: string, entry: ManagedFieldsEntry): FieldErrors {
  const { operation = "", fieldsType = "FieldsV1" } = entry;
  const isKnownOperation = operation === "Apply" || operation === "Update";
  return [
    ...invalidIf(!isKnownOperation, `${path}.operation`, operation, "must be `Apply` or `Update`"),
    ...invalidIf(fieldsType !== "FieldsV1", `${path}.fieldsType`, fieldsType, "must be `FieldsV1`"),
    ...validateFieldManager(`${path}.manager`, entry.manager),
    ...atMostBytes(`${path}.subresource`, entry.subresource, MAX_SUBRESOURCE_BYTES),
  ];
}

export function validateFieldManager(path: string, manager = ""): FieldErrors {
  return [
    ...atMostBytes(path, manager, MAX_MANAGER_BYTES),
    ...invalidIf(UNPRINTABLE.test(manager), path, manager, "invalid character: only printable ones are allowed"),
  ];
}

export function atMostBytes(path: string, text: string | undefined, maxBytes: number): FieldErrors {
  return text !== undefined && Buffer.byteLength(text) > maxBytes ? [tooLong(path, maxBytes)] : VALID;
}

export function validateLabelSelector(path: string, selector: LabelSelector | undefined): FieldErrors {
  if (selector === undefined) return VALID;
  return [
    ...validateLabels(`${path}.matchLabels`, selector.matchLabels),
    ...each(`${path}.matchExpressions`, selector.matchExpressions, validateRequirement),
  ];
}

function validateRequirement(path: string, requirement: LabelSelectorRequirement): FieldErrors {
  return [
    ...validateSetOperator(path, requirement),
    ...wellFormed(`${path}.key`, requirement.key, qualifiedNameProblems),
    ...each(`${path}.values`, requirement.values, (valuePath, value) =>
      wellFormed(valuePath, value, labelValueProblems),
    ),
  ];
}

/** The operators that label selectors and node selectors share, and the values that each takes. */
export function validateSetOperator(path: string, { operator, values = [] }: LabelSelectorRequirement): FieldErrors {
  if (operator === "In" || operator === "NotIn") {
    return present(`${path}.values`, values, "must be specified when `operator` is 'In' or 'NotIn'");
  }
  if (operator === "Exists" || operator === "DoesNotExist") {
    const detail = "may not be specified when `operator` is 'Exists' or 'DoesNotExist'";
    return disallowedIf(values.length > 0, `${path}.values`, detail);
  }
  return [invalid(`${path}.operator`, operator, "not a valid selector operator")];
}

/** For the standard Condition type, which newer kinds use in their status. */
export function validateConditions(path: string, conditions: readonly Condition[] | undefined): FieldErrors {
  return [...duplicates(path, conditions, ({ type }) => type, ".type"), ...each(path, conditions, validateCondition)];
}

function validateCondition(path: string, condition: Condition): FieldErrors {
  return [
    ...wellFormed(`${path}.type`, condition.type, qualifiedNameProblems),
    ...oneOf(`${path}.status`, condition.status, ["False", "True", "Unknown"]),
    ...nonNegative(`${path}.observedGeneration`, condition.observedGeneration),
    ...(condition.lastTransitionTime ? VALID : [required(`${path}.lastTransitionTime`)]),
    ...requiredName(`${path}.reason`, condition.reason, conditionReasonProblems),
    ...atMostBytes(`${path}.reason`, condition.reason, MAX_REASON_BYTES),
    ...atMostBytes(`${path}.message`, condition.message, MAX_MESSAGE_BYTES),
  ];
}

function conditionReasonProblems(reason: string): string[] {
  if (CONDITION_REASON.test(reason)) return [];
  return ["a condition reason must start with a letter, and hold only letters, digits, '_', ',' and ':'"];
}

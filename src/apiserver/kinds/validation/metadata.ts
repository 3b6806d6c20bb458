import { disallowed, type FieldError, invalid, required, tooLong } from "../../../api/field-errors.ts";
import { dnsLabelProblems, labelValueProblems, qualifiedNameProblems } from "../../../api/names.ts";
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

export type MetadataRules = {
  readonly namespaced: boolean;
  /** The kind's group, unless it is a custom resource. */
  readonly builtinGroup?: string;
  nameProblems(name: string): readonly string[];
};

const STANDARD_FINALIZERS = ["kubernetes", "orphan", "foregroundDeletion"];
/** Like custom resources, the kinds of these groups take a finalizer without a domain. */
const LENIENT_GROUPS = [
  "admissionregistration.k8s.io",
  "apiextensions.k8s.io",
  "apiregistration.k8s.io",
  "coordination.k8s.io",
  "node.k8s.io",
  "policy",
];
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
  const { generateName, labels, annotations, ownerReferences, finalizers, managedFields } = metadata;
  return [
    ...(previous ? validateChanges(metadata, previous) : validateIdentity(metadata, rules)),
    ...(labels === previous?.labels ? VALID : validateLabels("metadata.labels", labels)),
    ...(annotations === previous?.annotations ? VALID : validateAnnotations("metadata.annotations", annotations)),
    ...(ownerReferences === previous?.ownerReferences ? VALID : validateOwners(ownerReferences)),
    ...(finalizers === previous?.finalizers ? VALID : validateOwnFinalizers(finalizers, rules)),
    ...(generateName === previous?.generateName ? VALID : validatePrefix(generateName, rules)),
    ...each("metadata.managedFields", managedFields, (path, entry) =>
      previous?.managedFields?.includes(entry) ? VALID : validateManagedFields(path, entry),
    ),
  ];
}

function validateIdentity({ name, namespace, generation }: ObjectMeta, rules: MetadataRules): FieldErrors {
  return [
    ...present("metadata.name", name, "name or generateName is required"),
    ...wellFormed("metadata.name", name || undefined, rules.nameProblems),
    ...(rules.namespaced
      ? requiredName("metadata.namespace", namespace, dnsLabelProblems)
      : disallowedIf(Boolean(namespace), "metadata.namespace", "not allowed on this type")),
    ...nonNegative("metadata.generation", generation),
  ];
}

/** A suffix will follow, so a prefix may end in a dash. */
function validatePrefix(prefix: string | undefined, rules: MetadataRules): FieldErrors {
  return wellFormed("metadata.generateName", prefix, (text) => rules.nameProblems(text.replace(/.-$/, "a")));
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

function validateOwnFinalizers(
  finalizers: readonly string[] | undefined,
  { builtinGroup }: MetadataRules,
): FieldErrors {
  const needsDomain = builtinGroup !== undefined && !LENIENT_GROUPS.includes(builtinGroup);
  return [
    ...validateFinalizers("metadata.finalizers", finalizers),
    ...(needsDomain
      ? each("metadata.finalizers", finalizers, (path, name) => wellFormed(path, name, bareFinalizerProblems))
      : VALID),
  ];
}

export function bareFinalizerProblems(name: string): string[] {
  if (name.includes("/") || STANDARD_FINALIZERS.includes(name)) return [];
  return ["name is neither a standard finalizer name nor is it fully qualified"];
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

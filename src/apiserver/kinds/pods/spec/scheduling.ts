import { disallowed, duplicate, invalid, required } from "../../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems, qualifiedNameProblems } from "../../../../api/names.ts";
import type {
  NodeAffinity,
  PodAffinity,
  PodAffinityTerm,
  PodSpec,
  TopologySpreadConstraint,
} from "../../../../api/types/core-v1.ts";
import type { LabelSelector } from "../../../../api/types/meta-v1.ts";
import {
  duplicates,
  each,
  type FieldErrors,
  inRange,
  invalidIf,
  isRepeat,
  oneOf,
  optional,
  positive,
  present,
  VALID,
  wellFormed,
} from "../../validation/fields.ts";
import { validateLabelSelector, validateLabels } from "../../validation/metadata.ts";
import { validateNodeSelector, validatePreferredTerm, validateTolerations } from "../../validation/node-selector.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution";
const INCLUSION_POLICIES = ["Honor", "Ignore"];

/** All that says where and when a pod may run. `path` is the spec's. */
export function validateScheduling(path: string, spec: PodSpec): FieldErrors {
  const { affinity, schedulingGates } = spec;
  return [
    ...validateLabels(`${path}.nodeSelector`, spec.nodeSelector),
    ...optional(`${path}.affinity.nodeAffinity`, affinity?.nodeAffinity, validateNodeAffinity),
    ...optional(`${path}.affinity.podAffinity`, affinity?.podAffinity, validatePodAffinity),
    ...optional(`${path}.affinity.podAntiAffinity`, affinity?.podAntiAffinity, validatePodAffinity),
    ...each(`${path}.schedulingGates`, schedulingGates, (gatePath, { name }) =>
      wellFormed(gatePath, name, qualifiedNameProblems),
    ),
    ...duplicates(`${path}.schedulingGates`, schedulingGates, ({ name }) => name),
    ...optional(`${path}.topologySpreadConstraints`, spec.topologySpreadConstraints, validateSpread),
    ...wellFormed(`${path}.nodeName`, spec.nodeName, dnsSubdomainProblems),
    ...validateTolerations(`${path}.tolerations`, spec.tolerations),
    ...wellFormed(`${path}.priorityClassName`, spec.priorityClassName, dnsSubdomainProblems),
    ...(spec.preemptionPolicy === ""
      ? [required(`${path}.preemptionPolicy`)]
      : oneOf(`${path}.preemptionPolicy`, spec.preemptionPolicy, ["PreemptLowerPriority", "Never"])),
  ];
}

function validateNodeAffinity(path: string, affinity: NodeAffinity): FieldErrors {
  return [
    ...optional(`${path}.${REQUIRED}`, affinity[REQUIRED], validateNodeSelector),
    ...each(`${path}.${PREFERRED}`, affinity[PREFERRED], (termPath, { weight, preference }) => [
      ...inRange(`${termPath}.weight`, weight, 1, 100),
      ...validatePreferredTerm(`${termPath}.preference`, preference),
    ]),
  ];
}

function validatePodAffinity(path: string, affinity: PodAffinity): FieldErrors {
  return [
    ...each(`${path}.${REQUIRED}`, affinity[REQUIRED], validateAffinityTerm),
    ...each(`${path}.${PREFERRED}`, affinity[PREFERRED], (termPath, { weight, podAffinityTerm }) => [
      ...inRange(`${termPath}.weight`, weight, 1, 100),
      ...validateAffinityTerm(`${termPath}.podAffinityTerm`, podAffinityTerm),
    ]),
  ];
}

function validateAffinityTerm(path: string, term: PodAffinityTerm): FieldErrors {
  const { labelSelector, matchLabelKeys, mismatchLabelKeys, namespaces = [], topologyKey } = term;
  const mismatched = new Set(mismatchLabelKeys);
  return [
    ...validateLabelSelector(`${path}.labelSelector`, labelSelector),
    ...validateLabelSelector(`${path}.namespaceSelector`, term.namespaceSelector),
    ...namespaces.flatMap((namespace) => wellFormed(`${path}.namespace`, namespace, dnsLabelProblems)),
    ...validateLabelKeys(`${path}.matchLabelKeys`, matchLabelKeys, labelSelector),
    ...validateLabelKeys(`${path}.mismatchLabelKeys`, mismatchLabelKeys, labelSelector),
    ...keysNotInSelector(path, matchLabelKeys, labelSelector),
    ...each(`${path}.matchLabelKeys`, matchLabelKeys, (keyPath, key) =>
      invalidIf(mismatched.has(key), keyPath, key, "exists in both matchLabelKeys and mismatchLabelKeys"),
    ),
    ...present(`${path}.topologyKey`, topologyKey, "can not be empty"),
    ...wellFormed(`${path}.topologyKey`, topologyKey, qualifiedNameProblems),
  ];
}

function validateLabelKeys(
  path: string,
  keys: readonly string[] | undefined,
  selector: LabelSelector | undefined,
): FieldErrors {
  if (keys === undefined) return VALID;
  if (selector === undefined) return [disallowed(path, "must not be specified when labelSelector is not set")];
  return each(path, keys, (keyPath, key) => wellFormed(keyPath, key, qualifiedNameProblems));
}

/** Creating a pod adds one expression for each of these keys, so only a second mention is the user's own. */
function keysNotInSelector(
  path: string,
  keys: readonly string[] | undefined,
  selector: LabelSelector | undefined,
): FieldErrors {
  if (keys === undefined) return VALID;
  const mentioned = new Set(Object.keys(selector?.matchLabels ?? {}));
  const repeated = new Set(selector?.matchExpressions?.map(({ key }) => key).filter((key) => isRepeat(mentioned, key)));
  const lastIndexes = new Map(keys.map((key, index) => [key, index]));
  return each(path, keys, (keyPath, key, index) =>
    invalidIf(
      repeated.has(key) && lastIndexes.get(key) === index,
      keyPath,
      key,
      "exists in both matchLabelKeys and labelSelector",
    ),
  );
}

function spreadKey({ topologyKey, whenUnsatisfiable }: TopologySpreadConstraint): string {
  return `{${topologyKey}, ${whenUnsatisfiable}}`;
}

function validateSpread(path: string, constraints: readonly TopologySpreadConstraint[]): FieldErrors {
  const lastIndexes = new Map(constraints.map((constraint, index) => [spreadKey(constraint), index]));
  return each(path, constraints, (itemPath, constraint, index) => {
    const { topologyKey, whenUnsatisfiable, minDomains, matchLabelKeys, labelSelector } = constraint;
    const isRepeated = lastIndexes.get(spreadKey(constraint)) !== index;
    return [
      ...positive(`${itemPath}.maxSkew`, constraint.maxSkew),
      ...present(`${itemPath}.topologyKey`, topologyKey, "can not be empty"),
      ...oneOf(`${itemPath}.whenUnsatisfiable`, whenUnsatisfiable, ["DoNotSchedule", "ScheduleAnyway"]),
      ...(isRepeated ? [duplicate(`${itemPath}.{topologyKey, whenUnsatisfiable}`, spreadKey(constraint))] : VALID),
      ...positive(`${itemPath}.minDomains`, minDomains),
      ...(minDomains !== undefined && whenUnsatisfiable !== "DoNotSchedule"
        ? [
            invalid(
              `${itemPath}.minDomains`,
              minDomains,
              `can only use minDomains if whenUnsatisfiable=DoNotSchedule, not ${whenUnsatisfiable}`,
            ),
          ]
        : VALID),
      ...oneOf(`${itemPath}.nodeAffinityPolicy`, constraint.nodeAffinityPolicy, INCLUSION_POLICIES),
      ...oneOf(`${itemPath}.nodeTaintsPolicy`, constraint.nodeTaintsPolicy, INCLUSION_POLICIES),
      ...validateLabelKeys(`${itemPath}.matchLabelKeys`, matchLabelKeys, labelSelector),
      ...keysNotInSelector(itemPath, matchLabelKeys, labelSelector),
      ...validateLabelSelector(`${itemPath}.labelSelector`, labelSelector),
    ];
  });
}

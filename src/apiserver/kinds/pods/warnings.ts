/** What is valid in a pod or a template, but probably not what its author meant. */
import { dnsLabelProblems, labelValueProblems } from "../../../api/names.ts";
import type { Container, NodeSelectorTerm, PodAffinity, PodSpec, PodTemplateSpec } from "../../../api/types/core-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";
import { OLD_NODE_LABELS } from "../deprecated-labels.ts";
import { ipWarnings } from "../network/addresses.ts";
import { flatEach, isRepeat } from "../validation/fields.ts";
import { containerWarnings, portWarnings } from "./container-warnings.ts";
import { APP_ARMOR_PREFIX, CONTAINER_SECCOMP_PREFIX, POD_SECCOMP, profileOf } from "./spec/annotations.ts";
import { volumeWarnings } from "./volume-warnings.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution";

const OLD_ANNOTATIONS: Readonly<Record<string, string>> = {
  "scheduler.alpha.kubernetes.io/critical-pod": 'non-functional in v1.16+; use the "priorityClassName" field instead',
  "security.alpha.kubernetes.io/sysctls": 'non-functional in v1.11+; use the "sysctls" field instead',
  "security.alpha.kubernetes.io/unsafe-sysctls": 'non-functional in v1.11+; use the "sysctls" field instead',
};
const OLD_SECCOMP = 'non-functional in v1.27+; use the "seccompProfile" field instead';

/** For kinds whose pods, and so their host names, are named after them. */
export function hostnameWarnings(
  name: string,
  consequence = "this is used in Pod names and hostnames, which can result in surprising behavior",
): readonly string[] {
  const problems = dnsLabelProblems(name);
  return problems.length === 0
    ? []
    : [`metadata.name: ${consequence}; a DNS label is recommended: [${problems.join(" ")}]`];
}

/** `prefix` is empty for a pod, and for a template is its path and a dot. */
export function podWarnings(prefix: string, template: PodTemplateSpec): readonly string[] {
  const { spec } = template;
  const path = `${prefix}spec`;
  return [
    ...annotationWarnings(`${prefix}metadata.annotations`, template),
    ...placementWarnings(path, spec),
    ...flatEach(`${path}.volumes`, spec.volumes, volumeWarnings),
    ...repeated(`${path}.hostAliases`, spec.hostAliases, "ip"),
    ...repeated(`${path}.imagePullSecrets`, spec.imagePullSecrets, "name"),
    ...flatEach(`${path}.imagePullSecrets`, spec.imagePullSecrets, (itemPath, { name }) =>
      name ? [] : [`${itemPath}.name: invalid empty name ""`],
    ),
    ...flatEach(`${path}.initContainers`, spec.initContainers, containerWarnings),
    ...flatEach(`${path}.containers`, spec.containers, containerWarnings),
    ...portWarnings(path, spec),
    ...flatEach(`${path}.dnsConfig.nameservers`, spec.dnsConfig?.nameservers, ipWarnings),
    ...flatEach(`${path}.hostAliases`, spec.hostAliases, (aliasPath, { ip }) => ipWarnings(`${aliasPath}.ip`, ip)),
    ...((spec.terminationGracePeriodSeconds ?? 0) < 0
      ? [`${path}.terminationGracePeriodSeconds: must be >= 0; negative values are invalid and will be treated as 1`]
      : []),
  ];
}

function repeated<Key extends string>(
  path: string,
  items: readonly { readonly [key in Key]?: string }[] | undefined,
  key: Key,
): readonly string[] {
  if (items === undefined) return [];
  const seen = new Set<string | undefined>();
  return flatEach(path, items, (itemPath, item) =>
    isRepeat(seen, item[key]) ? [`${itemPath}.${key}: duplicate ${key} "${item[key] ?? ""}"`] : [],
  );
}

function annotationWarnings(path: string, { metadata, spec }: PodTemplateSpec): readonly string[] {
  if (metadata?.annotations === undefined) return [];
  return Object.entries(metadata.annotations).flatMap(([key, value]) => {
    const warning = own(OLD_ANNOTATIONS, key) ?? profileWarning(key, value, spec);
    return warning === undefined ? [] : [`${path}[${key}]: ${warning}`];
  });
}

function profileWarning(key: string, value: string, spec: PodSpec): string | undefined {
  const { seccompProfile, appArmorProfile } = spec.securityContext ?? {};
  if (key === POD_SECCOMP) return seccompProfile ? undefined : OLD_SECCOMP;
  const named = (prefix: string): Container | undefined =>
    [...spec.containers, ...(spec.initContainers ?? [])].find(({ name }) => key === prefix + name);
  const withSeccomp = named(CONTAINER_SECCOMP_PREFIX);
  if (withSeccomp) return withSeccomp.securityContext?.seccompProfile ? undefined : OLD_SECCOMP;
  const withAppArmor = named(APP_ARMOR_PREFIX);
  if (!withAppArmor || (appArmorProfile && deepEqual(appArmorProfile, profileOf(value)))) return undefined;
  return 'deprecated since v1.30; use the "appArmorProfile" field instead';
}

function placementWarnings(
  path: string,
  { nodeSelector, affinity, topologySpreadConstraints }: PodSpec,
): readonly string[] {
  if (!nodeSelector && !affinity && !topologySpreadConstraints) return [];
  const nodePath = `${path}.affinity.nodeAffinity`;
  const terms = affinity?.nodeAffinity?.[REQUIRED]?.nodeSelectorTerms;
  return [
    ...Object.keys(nodeSelector ?? {}).flatMap((key) =>
      own(OLD_NODE_LABELS, key) ? [`${path}.nodeSelector[${key}]: ${OLD_NODE_LABELS[key]}`] : [],
    ),
    ...flatEach(`${nodePath}.${REQUIRED}.nodeSelectorTerms`, terms, termWarnings),
    ...flatEach(`${nodePath}.${PREFERRED}`, affinity?.nodeAffinity?.[PREFERRED], (itemPath, { preference }) =>
      termWarnings(`${itemPath}.preference`, preference),
    ),
    ...flatEach(`${path}.topologySpreadConstraints`, topologySpreadConstraints, (itemPath, constraint) => [
      ...oldLabel(`${itemPath}.topologyKey`, constraint.topologyKey),
      ...nullSelector(itemPath, constraint),
    ]),
    ...podAffinityWarnings(`${path}.affinity.podAffinity`, affinity?.podAffinity),
    ...podAffinityWarnings(`${path}.affinity.podAntiAffinity`, affinity?.podAntiAffinity),
  ];
}

function termWarnings(path: string, { matchExpressions }: NodeSelectorTerm): readonly string[] {
  return flatEach(`${path}.matchExpressions`, matchExpressions, (itemPath, { key, values }) => [
    ...oldLabel(`${itemPath}.key`, key),
    ...flatEach(`${itemPath}.values`, values, (valuePath, value) =>
      labelValueProblems(value).map((problem) => `${valuePath}: ${value} is invalid, ${problem}`),
    ),
  ]);
}

function oldLabel(path: string, key: string): readonly string[] {
  const advice = own(OLD_NODE_LABELS, key);
  return advice === undefined ? [] : [`${path}: ${key} is ${advice}`];
}

function podAffinityWarnings(path: string, affinity: PodAffinity | undefined): readonly string[] {
  if (affinity === undefined) return [];
  return [
    ...flatEach(`${path}.${REQUIRED}`, affinity[REQUIRED], nullSelector),
    ...flatEach(`${path}.${PREFERRED}`, affinity[PREFERRED], (itemPath, { podAffinityTerm }) =>
      nullSelector(`${itemPath}.podAffinityTerm`, podAffinityTerm),
    ),
  ];
}

function nullSelector(path: string, { labelSelector }: { readonly labelSelector?: unknown }): readonly string[] {
  return labelSelector ? [] : [`${path}.labelSelector: a null labelSelector results in matching no pod`];
}

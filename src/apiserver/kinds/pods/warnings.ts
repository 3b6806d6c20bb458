/** What is valid in a pod or a template, but probably not what its author meant. */
import { dnsLabelProblems, labelValueProblems } from "../../../api/names.ts";
import { Quantity } from "../../../api/quantity.ts";
import type {
  Container,
  NodeSelectorTerm,
  PodAffinity,
  PodSpec,
  PodTemplateSpec,
  Volume,
} from "../../../api/types/core-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";
import { isRepeat } from "../validation/fields.ts";
import { APP_ARMOR_PREFIX, CONTAINER_SECCOMP_PREFIX, POD_SECCOMP, profileOf } from "./spec/annotations.ts";
import { sourcesOf } from "./volume-defaults.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution";

const OLD_NODE_LABELS: Readonly<Record<string, string>> = {
  "beta.kubernetes.io/arch": 'deprecated since v1.14; use "kubernetes.io/arch" instead',
  "beta.kubernetes.io/os": 'deprecated since v1.14; use "kubernetes.io/os" instead',
  "failure-domain.beta.kubernetes.io/region": 'deprecated since v1.17; use "topology.kubernetes.io/region" instead',
  "failure-domain.beta.kubernetes.io/zone": 'deprecated since v1.17; use "topology.kubernetes.io/zone" instead',
  "beta.kubernetes.io/instance-type": 'deprecated since v1.17; use "node.kubernetes.io/instance-type" instead',
  "node-role.kubernetes.io/master": 'use "node-role.kubernetes.io/control-plane" instead',
};
const OLD_ANNOTATIONS: Readonly<Record<string, string>> = {
  "scheduler.alpha.kubernetes.io/critical-pod": 'non-functional in v1.16+; use the "priorityClassName" field instead',
  "security.alpha.kubernetes.io/sysctls": 'non-functional in v1.11+; use the "sysctls" field instead',
  "security.alpha.kubernetes.io/unsafe-sysctls": 'non-functional in v1.11+; use the "sysctls" field instead',
};
const OLD_VOLUMES: Readonly<Record<string, string>> = {
  photonPersistentDisk: "deprecated in v1.11, non-functional in v1.16+",
  gitRepo: "deprecated in v1.11, and disabled by default in v1.33+",
  scaleIO: "deprecated in v1.16, non-functional in v1.22+",
  flocker: "deprecated in v1.22, non-functional in v1.25+",
  storageos: "deprecated in v1.22, non-functional in v1.25+",
  quobyte: "deprecated in v1.22, non-functional in v1.25+",
  glusterfs: "deprecated in v1.25, non-functional in v1.26+",
  cephfs: "deprecated in v1.28, non-functional in v1.31+",
  rbd: "deprecated in v1.28, non-functional in v1.31+",
};
const OLD_SECCOMP = 'non-functional in v1.27+; use the "seccompProfile" field instead';

/** For kinds whose pods, and so their host names, are named after them. */
export function hostnameWarnings(
  name: string,
  consequence = "this is used in Pod names and hostnames, which can result in surprising behavior",
): string[] {
  const problems = dnsLabelProblems(name);
  return problems.length === 0
    ? []
    : [`metadata.name: ${consequence}; a DNS label is recommended: [${problems.join(" ")}]`];
}

/** `prefix` is empty for a pod, and for a template is its path and a dot. */
export function podWarnings(prefix: string, template: PodTemplateSpec): string[] {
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
    ...((spec.terminationGracePeriodSeconds ?? 0) < 0
      ? [`${path}.terminationGracePeriodSeconds: must be >= 0; negative values are invalid and will be treated as 1`]
      : []),
  ];
}

function flatEach<T>(
  path: string,
  items: readonly T[] | undefined,
  warn: (path: string, item: T) => readonly string[],
): string[] {
  return items?.flatMap((item, index) => warn(`${path}[${index}]`, item)) ?? [];
}

function repeated<Key extends string>(
  path: string,
  items: readonly { readonly [key in Key]?: string }[] | undefined,
  key: Key,
): string[] {
  if (items === undefined) return [];
  const seen = new Set<string | undefined>();
  return flatEach(path, items, (itemPath, item) =>
    isRepeat(seen, item[key]) ? [`${itemPath}.${key}: duplicate ${key} "${item[key] ?? ""}"`] : [],
  );
}

function annotationWarnings(path: string, { metadata, spec }: PodTemplateSpec): string[] {
  return Object.entries(metadata?.annotations ?? {}).flatMap(([key, value]) => {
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

function placementWarnings(path: string, { nodeSelector, affinity, topologySpreadConstraints }: PodSpec): string[] {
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

function termWarnings(path: string, { matchExpressions }: NodeSelectorTerm): string[] {
  return flatEach(`${path}.matchExpressions`, matchExpressions, (itemPath, { key, values }) => [
    ...oldLabel(`${itemPath}.key`, key),
    ...flatEach(`${itemPath}.values`, values, (valuePath, value) =>
      labelValueProblems(value).map((problem) => `${valuePath}: ${value} is invalid, ${problem}`),
    ),
  ]);
}

function oldLabel(path: string, key: string): string[] {
  const advice = own(OLD_NODE_LABELS, key);
  return advice === undefined ? [] : [`${path}: ${key} is ${advice}`];
}

function podAffinityWarnings(path: string, affinity: PodAffinity | undefined): string[] {
  if (affinity === undefined) return [];
  return [
    ...flatEach(`${path}.${REQUIRED}`, affinity[REQUIRED], nullSelector),
    ...flatEach(`${path}.${PREFERRED}`, affinity[PREFERRED], (itemPath, { podAffinityTerm }) =>
      nullSelector(`${itemPath}.podAffinityTerm`, podAffinityTerm),
    ),
  ];
}

function nullSelector(path: string, { labelSelector }: { readonly labelSelector?: unknown }): string[] {
  return labelSelector ? [] : [`${path}.labelSelector: a null labelSelector results in matching no pod`];
}

function volumeWarnings(path: string, volume: Volume): string[] {
  const storage = volume.ephemeral?.volumeClaimTemplate?.spec.resources?.requests?.storage;
  return [
    ...sourcesOf(volume).flatMap((source) =>
      own(OLD_VOLUMES, source) ? [`${path}.${source}: ${OLD_VOLUMES[source]}`] : [],
    ),
    ...fractionalBytes(`${path}.ephemeral.volumeClaimTemplate.spec.resources.requests[storage]`, storage),
  ];
}

/** Nearly always `m` written for `M`. */
export function fractionalBytes(path: string, amount: string | undefined): string[] {
  return amount === undefined || Quantity.parse(amount).isInteger()
    ? []
    : [`${path}: fractional byte value "${amount}" is invalid, must be an integer`];
}

function containerWarnings(path: string, container: Container): string[] {
  const { limits, requests } = container.resources ?? {};
  return [
    ...fractionalBytes(`${path}.resources.limits[memory]`, limits?.memory),
    ...fractionalBytes(`${path}.resources.requests[memory]`, requests?.memory),
    ...fractionalBytes(`${path}.resources.limits[ephemeral-storage]`, limits?.["ephemeral-storage"]),
    ...fractionalBytes(`${path}.resources.requests[ephemeral-storage]`, requests?.["ephemeral-storage"]),
    ...hiddenVariables(`${path}.env`, container),
  ];
}

/** Defining a variable again is deliberate when the new value builds on the old, or the old one has been used. */
function hiddenVariables(path: string, { env }: Container): string[] {
  if (env === undefined || env.length < 2) return [];
  const unused = new Set<string>();
  return flatEach(path, env, (itemPath, { name, value = "" }) => {
    const isHidden = unused.has(name) && (value === `$(${name})` || !value.includes(`$(${name})`));
    for (const [, used = ""] of value.matchAll(/\$\(([^()]*)\)/g)) unused.delete(used);
    unused.add(name);
    return isHidden
      ? [`${itemPath}: hides previous definition of "${name}", which may be dropped when using apply`]
      : [];
  });
}

function portWarnings(path: string, spec: PodSpec): string[] {
  const definitions = new Map<string, string>();
  const names = new Map<string, string>();
  const ofContainer = (containerPath: string, { ports }: Container): string[] =>
    flatEach(`${containerPath}.ports`, ports, (portPath, { name, containerPort, protocol, hostIP, hostPort }) => {
      const warnings: string[] = [];
      if (hostIP && !hostPort) warnings.push(`${portPath}: hostIP set without hostPort`);
      const definition = `${containerPort}/${protocol}/${hostIP}/${hostPort}`;
      const twin = definitions.get(definition);
      if (twin) warnings.push(`${portPath}: duplicate port definition with ${twin}`);
      else definitions.set(definition, portPath);
      const namesake = name && names.get(name);
      if (namesake)
        warnings.push(
          `${portPath}: duplicate port name "${name}" with ${namesake}, services and probes that select ports by name will use ${namesake}`,
        );
      else if (name) names.set(name, portPath);
      return warnings;
    });
  return [
    ...flatEach(`${path}.initContainers`, spec.initContainers, ofContainer),
    ...flatEach(`${path}.containers`, spec.containers, ofContainer),
  ];
}

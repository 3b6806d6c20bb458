import { disallowed, invalid } from "../../../api/field-errors.ts";
import { dnsSubdomainProblems, qualifiedNameProblems } from "../../../api/names.ts";
import type { Container, ContainerStatus, Pod, PodCondition, PodIP, PodStatus } from "../../../api/types/core-v1.ts";
import { isSidecar } from "../../../rules/pod-resources.ts";
import type { WriteRules } from "../../resource.ts";
import { legacyIp } from "../network/addresses.ts";
import { editEach, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  duplicates,
  each,
  type FieldErrors,
  invalidIf,
  nonNegative,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { withoutDisabledStatusFields } from "./disabled-fields.ts";
import { validateAnnotationChanges } from "./spec/annotations.ts";
import { unixId } from "./spec/security.ts";

const STATUS_LISTS = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"] as const;

export const podStatusRules: WriteRules<Pod> = {
  unowned: [["spec"], ["metadata", "deletionTimestamp"], ["metadata", "ownerReferences"]],
  prepare: (pod, previous) => (previous ? prepareStatus(pod, previous) : pod),
  validate: (pod, previous) => (previous ? validateStatus(pod, previous) : VALID),
};

function prepareStatus(pod: Pod, previous: Pod): Pod {
  const status = withoutDisabledStatusFields(pod.status ?? {});
  const old = previous.status ?? {};
  // Clients that predate a field would otherwise erase it.
  const keepGeneration = (condition: PodCondition): PodCondition => {
    if (condition.observedGeneration !== undefined) return condition;
    return withFields(condition, {
      observedGeneration: old.conditions?.find(({ type }) => type === condition.type)?.observedGeneration,
    });
  };
  return withFields(pod, {
    metadata: withFields(pod.metadata, { ownerReferences: previous.metadata.ownerReferences }),
    status: withFields(status, {
      qosClass: status.qosClass ?? old.qosClass,
      observedGeneration: status.observedGeneration ?? old.observedGeneration,
      conditions: editEach(status.conditions, keepGeneration),
    }),
  });
}

function validateStatus(pod: Pod, previous: Pod): FieldErrors {
  const { status = {} } = pod;
  const old = previous.status ?? {};
  const isNewNominee = status.nominatedNodeName !== old.nominatedNodeName;
  return [
    ...validateAnnotationChanges(pod.metadata.annotations, previous.metadata.annotations),
    ...each("status.conditions", status.conditions, (path, condition) =>
      old.conditions?.includes(condition) ? VALID : validateCondition(path, condition),
    ),
    ...(isNewNominee ? wellFormed("status.nominatedNodeName", status.nominatedNodeName, dnsSubdomainProblems) : VALID),
    ...nonNegative("status.observedGeneration", status.observedGeneration),
    ...unchanged("status.qosClass", status.qosClass, old.qosClass),
    ...STATUS_LISTS.flatMap((list) => (status[list] === old[list] ? VALID : validateContainerStatuses(list, pod, old))),
    ...validateClaimStatuses(pod),
    ...(status.podIPs === old.podIPs ? VALID : validateAddresses("status.podIPs", status.podIPs)),
    ...(status.hostIPs === old.hostIPs && status.hostIP === old.hostIP ? VALID : validateHostAddresses(status)),
  ];
}

function validateCondition(path: string, { type, observedGeneration }: PodCondition): FieldErrors {
  return [
    ...wellFormed(`${path}.Type`, type, qualifiedNameProblems),
    ...nonNegative(`${path}.observedGeneration`, observedGeneration),
  ];
}

function validateContainerStatuses(list: (typeof STATUS_LISTS)[number], pod: Pod, old: PodStatus): FieldErrors {
  return each(`status.${list}`, pod.status?.[list], (path, status) => {
    const before = old[list]?.find(({ name }) => name === status.name);
    const isRevived =
      before !== undefined && status.state?.terminated === undefined && hasEndedForGood(list, before, pod);
    return [
      ...disallowedIf(isRevived, `${path}.state`, "may not be transitioned to non-terminated state"),
      ...validateUser(`${path}.user.linux`, status, pod),
    ];
  });
}

function hasEndedForGood(
  list: (typeof STATUS_LISTS)[number],
  { name, state }: ContainerStatus,
  { spec }: Pod,
): boolean {
  if (state?.terminated === undefined) return false;
  if (list === "ephemeralContainerStatuses") return true;
  const isThisSidecar = (container: Container): boolean => container.name === name && isSidecar(container);
  if (spec.restartPolicy === "Always" || spec.initContainers?.some(isThisSidecar)) return false;
  return spec.restartPolicy === "Never" || state.terminated.exitCode === 0;
}

function validateUser(path: string, { user }: ContainerStatus, { spec }: Pod): FieldErrors {
  if (user?.linux === undefined) return VALID;
  if (spec.os?.name === "windows") return [disallowed(path, "cannot be set for a windows pod")];
  const { uid, gid, supplementalGroups } = user.linux;
  return [
    ...unixId(`${path}.uid`, uid),
    ...unixId(`${path}.gid`, gid),
    ...each(`${path}.supplementalGroups`, supplementalGroups, unixId),
  ];
}

function validateClaimStatuses({ spec, status }: Pod): FieldErrors {
  const path = "status.resourceClaimStatuses";
  return [
    ...each(path, status?.resourceClaimStatuses, (itemPath, { name, resourceClaimName }) => [
      ...invalidIf(
        !spec.resourceClaims?.some((claim) => claim.name === name),
        `${itemPath}.name`,
        name,
        "must match the name of an entry in `spec.resourceClaims`",
      ),
      ...wellFormed(`${itemPath}.name`, resourceClaimName, dnsSubdomainProblems),
    ]),
    ...duplicates(path, status?.resourceClaimStatuses, ({ name }) => name, ".name"),
  ];
}

function validateHostAddresses({ hostIP = "", hostIPs }: PodStatus): FieldErrors {
  const first = hostIPs?.[0]?.ip;
  return [
    ...invalidIf(first !== undefined && first !== hostIP, "status.hostIPs[0].ip", first, "must be equal to `hostIP`"),
    ...validateAddresses("status.hostIPs", hostIPs),
  ];
}

function validateAddresses(path: string, addresses: readonly PodIP[] = []): FieldErrors {
  const errors = each(path, addresses, (itemPath, { ip }) => legacyIp(itemPath, ip));
  if (errors.length > 0 || addresses.length < 2) return errors;
  const families = new Set(addresses.map(({ ip }) => ip.includes(":")));
  return families.size < addresses.length
    ? [invalid(path, addresses, "may specify no more than one IP for each IP family")]
    : VALID;
}

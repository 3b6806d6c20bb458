/** Flotilla has no Windows nodes, but a manifest for them is accepted or refused as Kubernetes would. */
import { disallowed, invalid } from "../../../../api/field-errors.ts";
import { dnsSubdomainProblems } from "../../../../api/names.ts";
import type { PodSpec, WindowsSecurityContextOptions } from "../../../../api/types/core-v1.ts";
import {
  disallowedIf,
  type FieldErrors,
  invalidIf,
  requiredOneOf,
  VALID,
  wellFormed,
} from "../../validation/fields.ts";
import { allContainers, eachContainer } from "../containers.ts";

const MAX_CREDENTIAL_BYTES = 64 * 1024;
const MAX_DOMAIN_LENGTH = 255;
const MAX_USER_LENGTH = 104;
const NETBIOS_NAME = /^[^\\/:*?"<>|.][^\\/:*?"<>|]{0,14}$/;
const DNS_NAME = /^[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?(\.[a-zA-Z0-9]([a-zA-Z0-9-]{0,61}[a-zA-Z0-9])?)*$/;

const LINUX_SETTINGS = ["appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup"] as const;
const LINUX_POD_SETTINGS = [
  ...LINUX_SETTINGS,
  "fsGroup",
  "fsGroupChangePolicy",
  "sysctls",
  "supplementalGroups",
  "supplementalGroupsPolicy",
  "seLinuxChangePolicy",
] as const;
const LINUX_CONTAINER_SETTINGS = [
  ...LINUX_SETTINGS,
  "capabilities",
  "readOnlyRootFilesystem",
  "privileged",
  "allowPrivilegeEscalation",
  "procMount",
] as const;
const LINUX_SPEC_FIELDS = ["hostUsers", "hostPID", "hostIPC", "shareProcessNamespace"] as const;

export function validateWindowsOptions(path: string, options: WindowsSecurityContextOptions): FieldErrors {
  return [
    ...wellFormed(`${path}.gmsaCredentialSpecName`, options.gmsaCredentialSpecName, dnsSubdomainProblems),
    ...wellFormed(`${path}.gmsaCredentialSpec`, options.gmsaCredentialSpec, credentialProblems),
    ...wellFormed(`${path}.runAsUserName`, options.runAsUserName, userNameProblems),
  ];
}

function credentialProblems(credential: string): string[] {
  if (credential === "") return ["gmsaCredentialSpec cannot be an empty string"];
  return Buffer.byteLength(credential) > MAX_CREDENTIAL_BYTES ? ["gmsaCredentialSpec size must be under 64 KiB"] : [];
}

/** `User` or `DOMAIN\User`. */
function userNameProblems(name: string): string[] {
  if (/\p{Cc}/u.test(name)) return ["runAsUserName cannot contain control characters"];
  const [user = "", domain, ...extra] = name.split("\\").reverse();
  if (extra.length > 0) return ["runAsUserName cannot contain more than one backslash"];
  const problems: string[] = [];
  if (
    domain !== undefined &&
    (domain.length > MAX_DOMAIN_LENGTH || !(NETBIOS_NAME.test(domain) || DNS_NAME.test(domain)))
  ) {
    problems.push("runAsUserName's Domain doesn't match the NetBios nor the DNS format");
  }
  if (user.length > MAX_USER_LENGTH)
    problems.push(`runAsUserName's User length must not be longer than ${MAX_USER_LENGTH} characters`);
  if (/^[. ]*$/.test(user)) problems.push("runAsUserName's User cannot be empty, or only periods or spaces");
  if (/["/:;|=,+*?<>@[\]]/.test(user)) problems.push(`runAsUserName's User cannot contain any of "/\\:;|=,+*?<>@[]`);
  return problems;
}

/** Either every container of a pod is a host process or none is. `path` is the spec's. */
export function validateHostProcess(path: string, spec: PodSpec): FieldErrors {
  const ofPod = spec.securityContext?.windowsOptions?.hostProcess;
  const containers = allContainers(spec);
  if (ofPod === undefined && containers.every(({ securityContext }) => !securityContext?.windowsOptions)) return VALID;
  const mismatches = eachContainer(path, spec, (containerPath, { securityContext }) => {
    const own = securityContext?.windowsOptions?.hostProcess;
    const differs = ofPod !== undefined && own !== undefined && own !== ofPod;
    return invalidIf(
      differs,
      `${containerPath}.securityContext.windowsOptions.hostProcess`,
      own,
      "pod hostProcess value must be identical if both are specified",
    );
  });
  const count = containers.filter(
    ({ securityContext }) => securityContext?.windowsOptions?.hostProcess ?? ofPod,
  ).length;
  if (count === 0) return mismatches;
  return [
    ...mismatches,
    ...(count === containers.length
      ? VALID
      : [
          invalid(
            path,
            "",
            "If pod contains any hostProcess containers then all containers must be HostProcess containers",
          ),
        ]),
    ...invalidIf(
      !spec.hostNetwork,
      `${path}.hostNetwork`,
      false,
      "hostNetwork must be true if pod contains any hostProcess containers",
    ),
  ];
}

/** A pod that names its operating system may not use the other's settings. `path` is the spec's. */
export function validateOperatingSystem(path: string, spec: PodSpec): FieldErrors {
  if (spec.os === undefined) return VALID;
  if (spec.os.name === "windows") return withoutLinuxSettings(path, spec);
  if (spec.os.name !== "linux")
    return requiredOneOf(spec.os.name ? `${path}.os` : `${path}.os.name`, spec.os.name, ["linux", "windows"]);
  const withoutWindowsOptions = (holderPath: string, holder: Pick<PodSpec, "securityContext">): FieldErrors =>
    disallowedIf(
      holder.securityContext?.windowsOptions !== undefined,
      `${holderPath}.securityContext.windowsOptions`,
      "windows options cannot be set for a linux pod",
    );
  return [...withoutWindowsOptions(path, spec), ...eachContainer(path, spec, withoutWindowsOptions)];
}

function withoutLinuxSettings(path: string, spec: PodSpec): FieldErrors {
  return [
    ...notOnWindows(path, spec, LINUX_SPEC_FIELDS),
    ...notOnWindows(`${path}.securityContext`, spec.securityContext, LINUX_POD_SETTINGS),
    ...eachContainer(path, spec, (containerPath, { securityContext }) =>
      notOnWindows(`${containerPath}.securityContext`, securityContext, LINUX_CONTAINER_SETTINGS),
    ),
  ];
}

function notOnWindows<T>(path: string, holder: T | undefined, fields: readonly (keyof T & string)[]): FieldErrors {
  return fields
    .filter((field) => holder?.[field] !== undefined)
    .map((field) => disallowed(`${path}.${field}`, "cannot be set for a windows pod"));
}

import { duplicate, invalid, required } from "../../../../api/field-errors.ts";
import type {
  AppArmorProfile,
  PodSpec,
  SeccompProfile,
  SecurityContext,
  Sysctl,
} from "../../../../api/types/core-v1.ts";
import type { Int64 } from "../../../../api/values.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  inRange,
  invalidIf,
  isRepeat,
  MAX_INT32,
  oneOf,
  optional,
  present,
  requiredOneOf,
  VALID,
} from "../../validation/fields.ts";
import { atMostBytes } from "../../validation/metadata.ts";
import { eachContainer } from "../containers.ts";
import { descendingPath } from "./paths.ts";
import { validateWindowsOptions } from "./windows.ts";

const PROFILE_TYPES = ["Localhost", "RuntimeDefault", "Unconfined"];
const MAX_PROFILE_BYTES = 4095;
const MAX_SYSCTL_LENGTH = 253;
const SYSCTL_NAME = /^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$/;

export function unixId(path: string, id: Int64 | undefined): FieldErrors {
  return inRange(path, id, 0, MAX_INT32);
}

export function validateContainerSecurity(
  path: string,
  context: SecurityContext | undefined,
  spec: PodSpec,
): FieldErrors {
  if (context === undefined) return VALID;
  const { procMount, privileged, capabilities } = context;
  const cannotEscalate = context.allowPrivilegeEscalation === false;
  const isAdmin = capabilities?.add?.includes("CAP_SYS_ADMIN") === true;
  return [
    ...validateSharedSettings(path, context),
    ...oneOf(`${path}.procMount`, procMount, ["Default", "Unmasked"]),
    ...invalidIf(
      procMount === "Unmasked" && spec.hostUsers !== false,
      `${path}.procMount`,
      procMount,
      "`hostUsers` must be false to use `Unmasked`",
    ),
    ...invalidIf(
      cannotEscalate && privileged === true,
      path,
      context,
      "cannot set `allowPrivilegeEscalation` to false and `privileged` to true",
    ),
    ...invalidIf(
      cannotEscalate && isAdmin,
      path,
      context,
      "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN",
    ),
  ];
}

/** `path` is the spec's. */
export function validatePodSecurity(path: string, spec: PodSpec): FieldErrors {
  const context = spec.securityContext ?? {};
  const contextPath = `${path}.securityContext`;
  const sharesBothWays = Boolean(spec.shareProcessNamespace && spec.hostPID);
  return [
    ...validateSharedSettings(contextPath, context),
    ...unixId(`${contextPath}.fsGroup`, context.fsGroup),
    ...each(`${contextPath}.supplementalGroups`, context.supplementalGroups, unixId),
    ...invalidIf(
      sharesBothWays,
      `${contextPath}.shareProcessNamespace`,
      true,
      "ShareProcessNamespace and HostPID cannot both be enabled",
    ),
    ...optional(`${contextPath}.sysctls`, context.sysctls, (listPath, sysctls) =>
      validateSysctls(listPath, sysctls, spec),
    ),
    ...oneOf(`${contextPath}.fsGroupChangePolicy`, context.fsGroupChangePolicy, ["Always", "OnRootMismatch"]),
    ...oneOf(`${contextPath}.supplementalGroupsPolicy`, context.supplementalGroupsPolicy, ["Merge", "Strict"]),
    ...oneOf(`${contextPath}.seLinuxChangePolicy`, context.seLinuxChangePolicy, ["Recursive"]),
    ...(spec.hostUsers === false ? validateUserNamespace(path, spec) : VALID),
  ];
}

/** What a pod may set for all its containers, and each container for itself. */
function validateSharedSettings(path: string, context: SecurityContext): FieldErrors {
  return [
    ...unixId(`${path}.runAsUser`, context.runAsUser),
    ...unixId(`${path}.runAsGroup`, context.runAsGroup),
    ...optional(`${path}.seccompProfile`, context.seccompProfile, validateSeccomp),
    ...optional(`${path}.appArmorProfile`, context.appArmorProfile, validateAppArmor),
    ...optional(`${path}.windowsOptions`, context.windowsOptions, validateWindowsOptions),
  ];
}

function validateSeccomp(path: string, { type, localhostProfile }: SeccompProfile): FieldErrors {
  const filePath = `${path}.localhostProfile`;
  if (type === "Localhost") {
    if (localhostProfile === undefined) return [required(filePath, "must be set when seccomp type is Localhost")];
    return descendingPath(filePath, localhostProfile);
  }
  return [
    ...requiredOneOf(`${path}.type`, type, PROFILE_TYPES),
    ...invalidIf(
      localhostProfile !== undefined,
      filePath,
      localhostProfile,
      "can only be set when seccomp type is Localhost",
    ),
  ];
}

export function validateAppArmor(path: string, { type, localhostProfile }: AppArmorProfile): FieldErrors {
  const namePath = `${path}.localhostProfile`;
  if (!PROFILE_TYPES.includes(type)) return requiredOneOf(`${path}.type`, type, PROFILE_TYPES);
  if (type !== "Localhost") {
    return invalidIf(
      localhostProfile !== undefined,
      namePath,
      localhostProfile,
      "can only be set when AppArmor type is Localhost",
    );
  }
  if (localhostProfile && localhostProfile.trim() !== localhostProfile) {
    return [invalid(namePath, localhostProfile, "must not be padded with whitespace")];
  }
  return [
    ...present(namePath, localhostProfile, "must be set when AppArmor type is Localhost"),
    ...atMostBytes(namePath, localhostProfile, MAX_PROFILE_BYTES),
  ];
}

function validateSysctls(path: string, sysctls: readonly Sysctl[], spec: PodSpec): FieldErrors {
  const names = new Set<string>();
  return each(path, sysctls, (itemPath, { name }) => {
    const namePath = `${itemPath}.name`;
    if (!name) return [required(namePath)];
    if (name.length > MAX_SYSCTL_LENGTH || !SYSCTL_NAME.test(name)) {
      return [
        invalid(
          namePath,
          name,
          `must have at most ${MAX_SYSCTL_LENGTH} characters and match regex ${SYSCTL_NAME.source}`,
        ),
      ];
    }
    const isNetwork = /^net[./]/.test(name);
    const isIpc = /^(kernel[./](sem$|shm|msg)|fs[./]mqueue[./])/.test(name);
    return [
      ...(isRepeat(names, name) ? [duplicate(namePath, name)] : VALID),
      ...invalidIf(
        isNetwork && spec.hostNetwork === true,
        namePath,
        name,
        "may not be specified when 'hostNetwork' is true",
      ),
      ...invalidIf(isIpc && spec.hostIPC === true, namePath, name, "may not be specified when 'hostIPC' is true"),
    ];
  });
}

/** In a user namespace a pod has no rights over the host's other namespaces, or over its devices. */
function validateUserNamespace(path: string, spec: PodSpec): FieldErrors {
  const detail = "when `hostUsers` is false";
  return [
    ...disallowedIf(spec.hostNetwork === true, `${path}.hostNetwork`, detail),
    ...disallowedIf(spec.hostPID === true, `${path}.HostPID`, detail),
    ...disallowedIf(spec.hostIPC === true, `${path}.HostIPC`, detail),
    ...eachContainer(path, spec, (containerPath, { volumeDevices }) =>
      disallowedIf(volumeDevices !== undefined, `${containerPath}.volumeDevices`, detail),
    ),
  ];
}

/** The restricted standard: the baseline, and a pod that has given up all that it can. */
import type { PodTemplateSpec } from "../../../api/types/core-v1.ts";
import { sourcesOf } from "../../kinds/pods/volume-defaults.ts";
import { BASELINE, defaultCapabilities, hostPaths, unconfinedSeccomp } from "./baseline.ts";
import {
  type Check,
  containersWhere,
  distinct,
  findInContainers,
  findInContexts,
  named,
  quoted,
  uses,
} from "./check.ts";

const SAFE_VOLUMES = [
  "configMap",
  "csi",
  "downwardAPI",
  "emptyDir",
  "ephemeral",
  "image",
  "persistentVolumeClaim",
  "projected",
  "secret",
];

/** Windows has none of the settings that these checks ask for. */
function onLinux(check: Check): Check {
  return (pod, minor) => (minor >= 25 && pod.spec.os?.name === "windows" ? undefined : check(pod, minor));
}

const noEscalation: Check = (pod) => {
  const names = containersWhere(pod, ({ securityContext }) => securityContext?.allowPrivilegeEscalation !== false);
  if (names.length === 0) return undefined;
  return {
    reason: "allowPrivilegeEscalation != false",
    detail: `${named("container", names)} must set securityContext.allowPrivilegeEscalation=false`,
  };
};

const noCapabilities: Check = (pod) => {
  const keeping = containersWhere(pod, ({ securityContext }) => !securityContext?.capabilities?.drop?.includes("ALL"));
  const adding = findInContainers(
    pod,
    ({ securityContext }) => securityContext?.capabilities?.add?.filter((added) => added !== "NET_BIND_SERVICE") ?? [],
  );
  const details = [
    ...(keeping.length > 0
      ? [`${named("container", keeping)} must set securityContext.capabilities.drop=["ALL"]`]
      : []),
    ...(adding.names.length > 0
      ? [
          `${named("container", adding.names)} must not include ${quoted(adding.found)} in securityContext.capabilities.add`,
        ]
      : []),
  ];
  return details.length === 0 ? undefined : { reason: "unrestricted capabilities", detail: details.join("; ") };
};

const safeVolumes: Check = ({ spec: { volumes = [] } }) => {
  const unsafe = volumes.filter((volume) => !sourcesOf(volume).some((source) => SAFE_VOLUMES.includes(source)));
  if (unsafe.length === 0) return undefined;
  const names = unsafe.map(({ name }) => name);
  return {
    reason: "restricted volume types",
    detail: `${uses("volume", names)} ${named("restricted volume type", distinct(unsafe.flatMap(sourcesOf)))}`,
  };
};

/** The containers that have a setting neither themselves nor from their pod. */
function lacking(pod: PodTemplateSpec, setting: "runAsNonRoot" | "seccompProfile"): string[] {
  return containersWhere(
    pod,
    ({ securityContext }) => (securityContext?.[setting] ?? pod.spec.securityContext?.[setting]) === undefined,
  );
}

const nonRoot: Check = (pod) => {
  const reason = "runAsNonRoot != true";
  const wrong = findInContexts(pod, ({ runAsNonRoot }) => (runAsNonRoot === false ? ["false"] : []));
  if (wrong) return { reason, detail: `${wrong.who} must not set securityContext.runAsNonRoot=false` };
  const names = lacking(pod, "runAsNonRoot");
  return names.length === 0
    ? undefined
    : { reason, detail: `pod or ${named("container", names)} must set securityContext.runAsNonRoot=true` };
};

const nonRootUser: Check = (pod) => {
  const wrong = findInContexts(pod, ({ runAsUser }) => (runAsUser === 0 ? ["0"] : []));
  return wrong && { reason: "runAsUser=0", detail: `${wrong.who} must not set runAsUser=0` };
};

const confinedSeccomp: Check = (pod, minor) => {
  const names = lacking(pod, "seccompProfile");
  const detail = `pod or ${named("container", names)} must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost"`;
  return unconfinedSeccomp(pod, minor) ?? (names.length === 0 ? undefined : { reason: "seccompProfile", detail });
};

/** Each check, the version that introduced it, and the weaker check of the baseline whose place it takes. */
const STRICTER: readonly { readonly check: Check; readonly since: number; readonly replaces?: Check }[] = [
  { check: onLinux(noEscalation), since: 8 },
  { check: onLinux(noCapabilities), since: 22, replaces: defaultCapabilities },
  { check: safeVolumes, since: 0, replaces: hostPaths },
  { check: nonRoot, since: 0 },
  { check: nonRootUser, since: 23 },
  { check: onLinux(confinedSeccomp), since: 19, replaces: unconfinedSeccomp },
];

export function restrictedChecks(minor: number): readonly Check[] {
  const stricter = STRICTER.filter(({ since }) => minor >= since);
  const kept = BASELINE.filter((check) => !stricter.some(({ replaces }) => replaces === check));
  return [...kept, ...stricter.map(({ check }) => check)];
}

/** The baseline standard: no known way out of the container. */
import type { Container, SeccompProfile } from "../../../api/types/core-v1.ts";
import { own } from "../../../api/values.ts";
import { allContainers } from "../../kinds/pods/containers.ts";
import { APP_ARMOR_PREFIX, CONTAINER_SECCOMP_PREFIX, POD_SECCOMP } from "../../kinds/pods/spec/annotations.ts";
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

const DEFAULT_CAPABILITIES = [
  "AUDIT_WRITE",
  "CHOWN",
  "DAC_OVERRIDE",
  "FOWNER",
  "FSETID",
  "KILL",
  "MKNOD",
  "NET_BIND_SERVICE",
  "SETFCAP",
  "SETGID",
  "SETPCAP",
  "SETUID",
  "SYS_CHROOT",
];

// What is allowed, and from which version of the standard on.
const SELINUX_TYPES = { container_t: 0, container_init_t: 0, container_kvm_t: 0, container_engine_t: 31 };
const SAFE_SYSCTLS = {
  "kernel.shm_rmid_forced": 0,
  "net.ipv4.ip_local_port_range": 0,
  "net.ipv4.tcp_syncookies": 0,
  "net.ipv4.ping_group_range": 0,
  "net.ipv4.ip_unprivileged_port_start": 0,
  "net.ipv4.ip_local_reserved_ports": 27,
  "net.ipv4.tcp_keepalive_time": 29,
  "net.ipv4.tcp_fin_timeout": 29,
  "net.ipv4.tcp_keepalive_intvl": 29,
  "net.ipv4.tcp_keepalive_probes": 29,
  "net.ipv4.tcp_rmem": 32,
  "net.ipv4.tcp_wmem": 32,
};

function isAllowed(since: Readonly<Record<string, number>>, value: string, minor: number): boolean {
  const firstMinor = own(since, value);
  return firstMinor !== undefined && minor >= firstMinor;
}

function unconfinedType(profile: SeccompProfile | undefined): string[] {
  return profile === undefined || profile.type === "RuntimeDefault" || profile.type === "Localhost"
    ? []
    : [profile.type];
}

function isConfining(annotation: string): boolean {
  return annotation === "runtime/default" || annotation.startsWith("localhost/");
}

const appArmor: Check = (pod) => {
  const fields = findInContexts(pod, ({ appArmorProfile }) => unconfinedType(appArmorProfile));
  const annotations = Object.entries(pod.metadata?.annotations ?? {})
    .filter(([key, value]) => key.startsWith(APP_ARMOR_PREFIX) && value !== "" && !isConfining(value))
    .map(([key, value]) => `${key}="${value}"`);
  if (fields === undefined && annotations.length === 0) return undefined;
  const annotationsWord = annotations.length === 1 ? "annotation" : "annotations";
  const who = [...(fields ? [fields.who] : []), ...(annotations.length > 0 ? [annotationsWord] : [])].join(" and ");
  const values = [...(fields?.found ?? []), ...annotations.sort()];
  return {
    reason: `forbidden AppArmor profile${values.length === 1 ? "" : "s"}`,
    detail: `${who} must not set AppArmor profile type to ${quoted(values)}`,
  };
};

export const defaultCapabilities: Check = (pod) => {
  const { names, found } = findInContainers(
    pod,
    ({ securityContext }) =>
      securityContext?.capabilities?.add?.filter((added) => !DEFAULT_CAPABILITIES.includes(added)) ?? [],
  );
  if (names.length === 0) return undefined;
  return {
    reason: "non-default capabilities",
    detail: `${named("container", names)} must not include ${quoted(found)} in securityContext.capabilities.add`,
  };
};

const hostNamespaces: Check = ({ spec }) => {
  const shared = (["hostNetwork", "hostPID", "hostIPC"] as const).filter((field) => spec[field]);
  return shared.length === 0
    ? undefined
    : { reason: "host namespaces", detail: shared.map((field) => `${field}=true`).join(", ") };
};

export const hostPaths: Check = ({ spec: { volumes = [] } }) => {
  const names = volumes.filter(({ hostPath }) => hostPath).map(({ name }) => name);
  return names.length === 0 ? undefined : { reason: "hostPath volumes", detail: named("volume", names) };
};

const hostPorts: Check = (pod) => {
  const { names, found } = findInContainers(pod, ({ ports = [] }) =>
    ports.flatMap(({ hostPort }) => (hostPort ? [String(hostPort)] : [])),
  );
  if (names.length === 0) return undefined;
  return {
    reason: "hostPort",
    detail: `${uses("container", names)} hostPort${found.length === 1 ? "" : "s"} ${found.join(", ")}`,
  };
};

/** The node makes these calls, so a host of the pod's choosing would let the pod reach what only the node can. */
const probeHosts: Check = (pod, minor) => {
  const hostsOf = ({ livenessProbe, readinessProbe, startupProbe, lifecycle }: Container): string[] =>
    [livenessProbe, readinessProbe, startupProbe, lifecycle?.postStart, lifecycle?.preStop].flatMap(
      (handler) => handler?.httpGet?.host ?? handler?.tcpSocket?.host ?? [],
    );
  const { names, found } = findInContainers(pod, hostsOf);
  if (minor < 34 || names.length === 0) return undefined;
  return {
    reason: "probe or lifecycle host",
    detail: `${uses("container", distinct(names))} ${named("probe or lifecycle host", found)}`,
  };
};

const privileged: Check = (pod) => {
  const names = containersWhere(pod, ({ securityContext }) => securityContext?.privileged);
  return names.length === 0
    ? undefined
    : { reason: "privileged", detail: `${named("container", names)} must not set securityContext.privileged=true` };
};

const procMount: Check = (pod) => {
  const { names, found } = findInContainers(pod, ({ securityContext: { procMount: type = "Default" } = {} }) =>
    type === "Default" ? [] : [type],
  );
  if (names.length === 0) return undefined;
  return {
    reason: "procMount",
    detail: `${named("container", names)} must not set securityContext.procMount to ${quoted(found)}`,
  };
};

const seLinux: Check = (pod, minor) => {
  const wrong = findInContexts(pod, ({ seLinuxOptions: { type, user, role } = {} }) => [
    ...(type === undefined || isAllowed(SELINUX_TYPES, type, minor) ? [] : [`type:${type}`]),
    ...(user ? ["user"] : []),
    ...(role ? ["role"] : []),
  ]);
  if (wrong === undefined) return undefined;
  const types = wrong.found
    .filter((finding) => finding.startsWith("type:"))
    .map((finding) => finding.slice("type:".length));
  const fields = ["user", "role"]
    .filter((field) => wrong.found.includes(field))
    .map((field) => `${field} may not be set`);
  const findings = [...(types.length > 0 ? [named("type", types)] : []), ...fields];
  return {
    reason: "seLinuxOptions",
    detail: `${wrong.who} set forbidden securityContext.seLinuxOptions: ${findings.join("; ")}`,
  };
};

export const unconfinedSeccomp: Check = (pod, minor) => {
  if (minor < 19) return seccompAnnotations(pod, minor);
  const wrong = findInContexts(pod, ({ seccompProfile }) => unconfinedType(seccompProfile));
  return (
    wrong && {
      reason: "seccompProfile",
      detail: `${wrong.who} must not set securityContext.seccompProfile.type to ${quoted(wrong.found)}`,
    }
  );
};

const seccompAnnotations: Check = ({ metadata, spec }) => {
  const keys = [POD_SECCOMP, ...allContainers(spec).map(({ name }) => CONTAINER_SECCOMP_PREFIX + name)];
  const found = keys.flatMap((key) => {
    const value = own(metadata?.annotations, key);
    return value === undefined || value === "docker/default" || isConfining(value) ? [] : [`${key}="${value}"`];
  });
  if (found.length === 0) return undefined;
  return {
    reason: "seccompProfile",
    detail: `forbidden annotation${found.length === 1 ? "" : "s"} ${distinct(found).join(", ")}`,
  };
};

const sysctls: Check = ({ spec }, minor) => {
  const unsafe = (spec.securityContext?.sysctls ?? [])
    .map(({ name }) => name)
    .filter((name) => !isAllowed(SAFE_SYSCTLS, name, minor));
  return unsafe.length === 0 ? undefined : { reason: "forbidden sysctls", detail: unsafe.join(", ") };
};

const hostProcess: Check = (pod) => {
  const wrong = findInContexts(pod, ({ windowsOptions }) => (windowsOptions?.hostProcess ? ["true"] : []));
  return (
    wrong && {
      reason: "hostProcess",
      detail: `${wrong.who} must not set securityContext.windowsOptions.hostProcess=true`,
    }
  );
};

export const BASELINE: readonly Check[] = [
  appArmor,
  defaultCapabilities,
  hostNamespaces,
  hostPaths,
  hostPorts,
  probeHosts,
  privileged,
  procMount,
  seLinux,
  unconfinedSeccomp,
  sysctls,
  hostProcess,
];

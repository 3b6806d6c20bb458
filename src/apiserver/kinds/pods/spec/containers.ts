import { disallowed, duplicate, invalid, required, valueNotFound } from "../../../../api/field-errors.ts";
import { dnsLabelProblems, portNameProblems } from "../../../../api/names.ts";
import type { Container, ContainerPort, EphemeralContainer, PodSpec } from "../../../../api/types/core-v1.ts";
import { isRecord } from "../../../../api/values.ts";
import { isSidecar } from "../../../../rules/pod-resources.ts";
import { PROTOCOLS } from "../../network/addresses.ts";
import {
  disallowedIf,
  duplicates,
  each,
  type FieldErrors,
  isRepeat,
  optional,
  portNumber,
  present,
  requiredName,
  requiredOneOf,
  VALID,
  wellFormed,
} from "../../validation/fields.ts";
import { validateEnvFrom, validateVariable } from "./environment.ts";
import { type Volumes, validateDevices, validateMounts } from "./mounts.ts";
import { validateHooksAndProbes } from "./probes.ts";
import { validateContainerResources } from "./resources.ts";
import { validateContainerSecurity } from "./security.ts";

const PULL_POLICIES = ["Always", "IfNotPresent", "Never"];
const MESSAGE_POLICIES = ["File", "FallbackToLogsOnError"];
const HOOKS_AND_PROBES = ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] as const;
const NOT_FOR_EPHEMERAL = ["ports", "resources", "resizePolicy", ...HOOKS_AND_PROBES] as const;

/** Checks all three lists of containers, which share one set of names. `path` is the spec's. */
export function validateContainers(path: string, spec: PodSpec, volumes: Volumes): FieldErrors {
  const names = new Set<string>();
  const validateCommon = (containerPath: string, container: Container): FieldErrors => [
    ...validateContainer(containerPath, container, spec, volumes),
    ...(isRepeat(names, container.name) ? [duplicate(`${containerPath}.name`, container.name)] : VALID),
  ];
  return [
    ...present(`${path}.containers`, spec.containers),
    ...each(`${path}.containers`, spec.containers, (containerPath, container) => [
      ...validateCommon(containerPath, container),
      ...validateHooksAndProbes(containerPath, container, spec.terminationGracePeriodSeconds),
    ]),
    ...validateHostPorts(`${path}.containers`, spec.containers),
    ...each(`${path}.initContainers`, spec.initContainers, (containerPath, container) => [
      ...validateCommon(containerPath, container),
      ...validateInitContainer(containerPath, container, spec),
      // Init containers run one at a time, so each may use the same host port.
      ...validateHostPorts(`${path}.initContainers`, [container]),
    ]),
    ...each(`${path}.ephemeralContainers`, spec.ephemeralContainers, (containerPath, container) => [
      ...validateCommon(containerPath, container),
      ...validateEphemeralContainer(containerPath, container, spec),
    ]),
  ];
}

function validateContainer(path: string, container: Container, spec: PodSpec, volumes: Volumes): FieldErrors {
  return [
    ...requiredName(`${path}.name`, container.name, dnsLabelProblems),
    ...present(`${path}.image`, container.image),
    ...requiredOneOf(`${path}.terminationMessagePolicy`, container.terminationMessagePolicy, MESSAGE_POLICIES),
    ...optional(`${path}.ports`, container.ports, validatePorts),
    ...each(`${path}.env`, container.env, validateVariable),
    ...validateEnvFrom(`${path}.envFrom`, container.envFrom),
    ...validateMounts(`${path}.volumeMounts`, container, volumes),
    ...validateDevices(`${path}.volumeDevices`, container, volumes),
    ...requiredOneOf(`${path}.imagePullPolicy`, container.imagePullPolicy, PULL_POLICIES),
    ...validateContainerResources(`${path}.resources`, container.resources ?? {}, spec),
    ...validateResizePolicy(`${path}.resizePolicy`, container, spec),
    ...validateContainerSecurity(`${path}.securityContext`, container.securityContext, spec),
  ];
}

function validatePorts(path: string, ports: readonly ContainerPort[]): FieldErrors {
  const validName = ({ name }: ContainerPort): string | undefined =>
    name && portNameProblems(name).length === 0 ? name : undefined;
  return [
    ...each(path, ports, (portPath, { name, containerPort, hostPort, protocol }) => [
      ...wellFormed(`${portPath}.name`, name, portNameProblems),
      ...(containerPort === 0
        ? [required(`${portPath}.containerPort`)]
        : portNumber(`${portPath}.containerPort`, containerPort)),
      ...portNumber(`${portPath}.hostPort`, hostPort),
      ...requiredOneOf(`${portPath}.protocol`, protocol, PROTOCOLS),
    ]),
    ...duplicates(path, ports, validName, ".name"),
  ];
}

function validateHostPorts(path: string, containers: readonly Container[]): FieldErrors {
  const taken = new Set<string>();
  return each(path, containers, (containerPath, { ports }) =>
    each(`${containerPath}.ports`, ports, (portPath, { protocol, hostIP = "", hostPort }) => {
      if (hostPort === undefined) return VALID;
      const address = `${protocol}/${hostIP}/${hostPort}`;
      return isRepeat(taken, address) ? [duplicate(`${portPath}.hostPort`, address)] : VALID;
    }),
  );
}

function validateResizePolicy(path: string, { resizePolicy }: Container, spec: PodSpec): FieldErrors {
  if (resizePolicy === undefined) return VALID;
  return [
    ...duplicates(path, resizePolicy, ({ resourceName }) => resourceName),
    ...resizePolicy.flatMap(({ resourceName, restartPolicy }) => [
      ...requiredOneOf(path, resourceName, ["cpu", "memory"]),
      ...requiredOneOf(path, restartPolicy, ["NotRequired", "RestartContainer"]),
      ...(spec.restartPolicy === "Never" && restartPolicy !== "NotRequired"
        ? [invalid(path, restartPolicy, "must be 'NotRequired' when `restartPolicy` is 'Never'")]
        : VALID),
    ]),
  ];
}

function validateInitContainer(path: string, container: Container, spec: PodSpec): FieldErrors {
  if (isSidecar(container)) return validateHooksAndProbes(path, container, spec.terminationGracePeriodSeconds);
  return HOOKS_AND_PROBES.filter((field) => container[field] !== undefined).map((field) =>
    disallowed(`${path}.${field}`, "may not be set for init containers without restartPolicy=Always"),
  );
}

/** A container that is added to a running pod may change nothing that the pod was scheduled or is served by. */
function validateEphemeralContainer(path: string, container: EphemeralContainer, spec: PodSpec): FieldErrors {
  const target = container.targetContainerName;
  const hasTarget = [...spec.containers, ...(spec.initContainers ?? [])].some(({ name }) => name === target);
  const isSet = (field: (typeof NOT_FOR_EPHEMERAL)[number]): boolean => {
    const value = container[field];
    return field === "resources" && isRecord(value) ? Object.keys(value).length > 0 : value !== undefined;
  };
  const detail = "cannot be set for an Ephemeral Container";
  return [
    ...(target === undefined || hasTarget ? VALID : [valueNotFound(`${path}.targetContainerName`, target)]),
    ...NOT_FOR_EPHEMERAL.filter(isSet).map((field) => disallowed(`${path}.${field}`, detail)),
    ...each(`${path}.volumeMounts`, container.volumeMounts, (mountPath, { subPath, subPathExpr }) => [
      ...disallowedIf(subPath !== undefined, `${mountPath}.subPath`, detail),
      ...disallowedIf(subPathExpr !== undefined, `${mountPath}.subPathExpr`, detail),
    ]),
  ];
}

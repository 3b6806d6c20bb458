/** Annotations that have a meaning on a pod, most of them the forerunners of fields. */

import { ApiError } from "../../../../api/errors.ts";
import { disallowed, invalid } from "../../../../api/field-errors.ts";
import { parseJson } from "../../../../api/json.ts";
import { expectType } from "../../../../api/resource-type.ts";
import { builtinSchema } from "../../../../api/schema/builtin.ts";
import { conform } from "../../../../api/schema/conform.ts";
import { type AppArmorProfile, type PodSpec, Pods } from "../../../../api/types/core-v1.ts";
import { own } from "../../../../api/values.ts";
import { disallowedIf, eachEntry, type FieldErrors, invalidIf, MAX_INT32, VALID } from "../../validation/fields.ts";
import { validateTolerations } from "../../validation/node-selector.ts";
import { allContainers, eachContainer } from "../containers.ts";
import { descendingPath } from "./paths.ts";

type Annotations = Readonly<Record<string, string>>;

export const MIRROR_POD = "kubernetes.io/config.mirror";
export const APP_ARMOR_PREFIX = "container.apparmor.security.beta.kubernetes.io/";
export const POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod";
export const CONTAINER_SECCOMP_PREFIX = "container.seccomp.security.alpha.kubernetes.io/";
const DELETION_COST = "controller.kubernetes.io/pod-deletion-cost";
const TOLERATIONS = "scheduler.alpha.kubernetes.io/tolerations";
const LOCALHOST = "localhost/";

export function validatePodAnnotations(path: string, annotations: Annotations | undefined, spec: PodSpec): FieldErrors {
  return eachEntry(annotations, (key, value) => {
    if (key === MIRROR_POD)
      return invalidIf(
        !spec.nodeName,
        `${path}[${key}]`,
        value,
        "must set spec.nodeName if mirror pod annotation is set",
      );
    if (key === TOLERATIONS) return validateTolerationsValue(path, value);
    if (key === DELETION_COST)
      return invalidIf(!isDeletionCost(value), `${path}[${key}]`, value, "must be a 32bit integer");
    if (key === POD_SECCOMP || key.startsWith(CONTAINER_SECCOMP_PREFIX))
      return validateSeccompValue(`${path}.${key}`, value);
    if (key.startsWith(APP_ARMOR_PREFIX))
      return validateAppArmorValue(`${path}[${key}]`, key.slice(APP_ARMOR_PREFIX.length), value, spec);
    return VALID;
  });
}

/** Nothing acts on this annotation any longer, but Kubernetes still refuses a malformed one. */
function validateTolerationsValue(path: string, value: string): FieldErrors {
  try {
    const { spec } = expectType(
      Pods,
      conform(builtinSchema("v1", "Pod"), {
        apiVersion: "v1",
        kind: "Pod",
        spec: { tolerations: parseJson(value || "[]") },
      }).value,
    );
    return validateTolerations(`${path}.${TOLERATIONS}`, spec.tolerations);
  } catch (error) {
    if (!(error instanceof ApiError || error instanceof SyntaxError)) throw error;
    return [invalid(path, TOLERATIONS, error.message)];
  }
}

function isDeletionCost(value: string): boolean {
  return /^(0|-\d+|[1-9]\d*)$/.test(value) && Number(value) <= MAX_INT32 && Number(value) >= -MAX_INT32 - 1;
}

function validateSeccompValue(path: string, value: string): FieldErrors {
  if (value.startsWith(LOCALHOST)) return descendingPath(path, value.slice(LOCALHOST.length));
  return invalidIf(seccompProfileOf(value) === undefined, path, value, "must be a valid seccomp profile");
}

function validateAppArmorValue(path: string, containerName: string, value: string, spec: PodSpec): FieldErrors {
  const exists = allContainers(spec).some(({ name }) => name === containerName);
  return [
    ...invalidIf(!exists, path, containerName, "container not found"),
    ...(value === "" || profileOf(value) ? VALID : [invalid(path, value, `invalid AppArmor profile name: "${value}"`)]),
  ];
}

/** The profile that an annotation's value stands for. */
export function profileOf(value: string): AppArmorProfile | undefined {
  if (value === "runtime/default") return { type: "RuntimeDefault" };
  if (value === "unconfined") return { type: "Unconfined" };
  return value.startsWith(LOCALHOST)
    ? { type: "Localhost", localhostProfile: value.slice(LOCALHOST.length) }
    : undefined;
}

function seccompProfileOf(value: string): AppArmorProfile | undefined {
  return profileOf(value === "docker/default" ? "runtime/default" : value);
}

/** Where a profile is given both by a field and by an annotation, the two must agree. `path` is the spec's. */
export function validateProfilesAgree(path: string, annotations: Annotations | undefined, spec: PodSpec): FieldErrors {
  if (annotations === undefined) return VALID;
  const { seccompProfile, appArmorProfile } = spec.securityContext ?? {};
  const seccompAgrees = (holderPath: string, field: AppArmorProfile | undefined, key: string): FieldErrors =>
    agrees(`${holderPath}.securityContext.seccompProfile`, field, own(annotations, key), seccompProfileOf);
  return [
    ...seccompAgrees(path, seccompProfile, POD_SECCOMP),
    ...eachContainer(path, spec, (containerPath, { name, securityContext }) => {
      const appArmor = spec.os?.name === "windows" ? undefined : (securityContext?.appArmorProfile ?? appArmorProfile);
      return [
        ...seccompAgrees(containerPath, securityContext?.seccompProfile, CONTAINER_SECCOMP_PREFIX + name),
        ...agrees(
          `${containerPath}.securityContext.appArmorProfile`,
          appArmor,
          own(annotations, APP_ARMOR_PREFIX + name),
          profileOf,
        ),
      ];
    }),
  ];
}

function agrees(
  path: string,
  field: AppArmorProfile | undefined,
  annotation: string | undefined,
  parse: (value: string) => AppArmorProfile | undefined,
): FieldErrors {
  if (field === undefined || annotation === undefined) return VALID;
  if (!["Localhost", "RuntimeDefault", "Unconfined"].includes(field.type)) return VALID;
  const annotated = parse(annotation);
  if (annotated?.type !== field.type) return [disallowed(`${path}.type`, "type in annotation and field must match")];
  const differs = field.type === "Localhost" && annotated.localhostProfile !== field.localhostProfile;
  return disallowedIf(differs, `${path}.localhostProfile`, "profile in annotation and field must match");
}

/** The node has acted on these annotations already. */
export function validateAnnotationChanges(
  annotations: Annotations | undefined,
  previous: Annotations | undefined,
): FieldErrors {
  if (annotations === previous) return VALID;
  return eachEntry({ ...previous, ...annotations }, (key) => {
    const isFixed = key === MIRROR_POD || key.startsWith(APP_ARMOR_PREFIX);
    const hasChanged = own(annotations, key) !== own(previous, key);
    return disallowedIf(
      isFixed && hasChanged,
      `metadata.annotations[${key}]`,
      "may not add, remove or update this annotation",
    );
  });
}

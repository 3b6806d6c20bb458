/** The downward API: references from a variable or a file to the pod's own fields and resources. */
import { invalid, required, unsupported } from "../../../../api/field-errors.ts";
import { qualifiedNameProblems } from "../../../../api/names.ts";
import { Quantity } from "../../../../api/quantity.ts";
import type { ObjectFieldSelector, ResourceFieldSelector } from "../../../../api/types/core-v1.ts";
import { type FieldErrors, invalidIf, oneOf, VALID, wellFormed } from "../../validation/fields.ts";

export const FIELDS_FOR_VARIABLES: readonly string[] = [
  "metadata.name",
  "metadata.namespace",
  "metadata.uid",
  "spec.nodeName",
  "spec.serviceAccountName",
  "status.hostIP",
  "status.hostIPs",
  "status.podIP",
  "status.podIPs",
];
export const FIELDS_FOR_FILES: readonly string[] = [
  "metadata.annotations",
  "metadata.labels",
  "metadata.name",
  "metadata.namespace",
  "metadata.uid",
];
const KNOWN_FIELDS = new Set([
  ...FIELDS_FOR_VARIABLES,
  ...FIELDS_FOR_FILES,
  "spec.restartPolicy",
  "spec.schedulerName",
  "status.phase",
]);
const SUBSCRIPT = /^metadata\.(labels|annotations)\['(.*)'\]$/s;

const RESOURCES = [
  "limits.cpu",
  "limits.ephemeral-storage",
  "limits.memory",
  "requests.cpu",
  "requests.ephemeral-storage",
  "requests.memory",
];
const HUGE_PAGES = /^(limits|requests)\.hugepages-/;
const CPU_DIVISORS = ["1m", "1"];
const BYTE_DIVISORS = ["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

export function validateFieldRef(path: string, ref: ObjectFieldSelector, supported: readonly string[]): FieldErrors {
  const { apiVersion, fieldPath } = ref;
  if (!fieldPath) return [required(`${path}.fieldPath`)];
  const unconvertible = (why: string): FieldErrors => [
    invalid(`${path}.fieldPath`, fieldPath, `error converting fieldPath: ${why}`),
  ];
  if (apiVersion !== "v1") return unconvertible(`unsupported pod version: ${apiVersion}`);

  const [, map, key] = SUBSCRIPT.exec(fieldPath) ?? [];
  if (key !== undefined)
    return wellFormed(path, map === "annotations" ? key.toLowerCase() : key, qualifiedNameProblems);
  const field = fieldPath === "spec.host" ? "spec.nodeName" : fieldPath;
  if (!KNOWN_FIELDS.has(field)) return unconvertible(`field label not supported: ${fieldPath}`);
  return oneOf(`${path}.fieldPath`, field, supported);
}

export function validateResourceFieldRef(
  path: string,
  { resource, divisor = "0" }: ResourceFieldSelector,
): FieldErrors {
  if (!resource) return [required(`${path}.resource`)];
  if (!RESOURCES.includes(resource) && !HUGE_PAGES.test(resource))
    return [unsupported(`${path}.resource`, resource, RESOURCES)];
  if (Quantity.parse(divisor).isZero()) return VALID;
  const divisors = resource.endsWith(".cpu") ? CPU_DIVISORS : BYTE_DIVISORS;
  const detail = `only divisor's values ${divisors.join(", ")} are supported with this resource`;
  return invalidIf(!divisors.includes(divisor), `${path}.divisor`, resource, detail);
}

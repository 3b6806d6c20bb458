import { qualifiedNameProblems } from "../../../api/names.ts";
import { Quantity } from "../../../api/quantity.ts";
import { type FieldErrors, invalidIf } from "../validation/fields.ts";
import { isHugePages, validateAmount } from "../validation/resources.ts";

const COUNTED = [
  "pods",
  "resourcequotas",
  "services",
  "replicationcontrollers",
  "secrets",
  "configmaps",
  "persistentvolumeclaims",
  "services.nodeports",
  "services.loadbalancers",
];

const MEASURED = ["cpu", "memory", "ephemeral-storage"].flatMap((name) => [name, `requests.${name}`, `limits.${name}`]);

export function isStandardQuotaResource(name: string): boolean {
  const isSized = name === "requests.storage" || isHugePages(name.replace(/^requests\./, ""));
  return isSized || COUNTED.includes(name) || MEASURED.includes(name);
}

export function resourceNameProblems(name: string): readonly string[] {
  const problems = qualifiedNameProblems(name);
  if (problems.length > 0 || name.includes("/") || name === "storage" || isStandardQuotaResource(name)) return problems;
  return ["must be a standard resource type or fully qualified"];
}

/** No amount is negative, and a count of objects is whole. */
export function validateQuantity(path: string, name: string, amount: string): FieldErrors {
  const isFraction = COUNTED.includes(name) && !Quantity.parse(amount).isInteger();
  return [...validateAmount(path, name, amount), ...invalidIf(isFraction, path, amount, "must be an integer")];
}

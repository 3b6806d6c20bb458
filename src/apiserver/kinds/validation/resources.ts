/** The rules for lists of resources, such as a container's limits or a RuntimeClass's overhead. */
import { qualifiedNameProblems } from "../../../api/names.ts";
import { Quantity } from "../../../api/quantity.ts";
import { type FieldErrors, invalidIf } from "./fields.ts";

export type ResourceList = Readonly<Record<string, string>>;

export function isHugePages(name: string): boolean {
  return name.startsWith("hugepages-");
}

export function isNativeResource(name: string): boolean {
  return !name.includes("/") || name.includes("kubernetes.io/");
}

/** A resource that a device plugin or an operator adds, such as `example.com/gpu`. */
export function isExtendedResource(name: string): boolean {
  if (isNativeResource(name) || name.startsWith("requests.")) return false;
  // A quota names it with this prefix, and that must be a valid name too.
  return qualifiedNameProblems(`requests.${name}`).length === 0;
}

/** Whether a request may be below its limit. */
export function canOvercommit(name: string): boolean {
  return isNativeResource(name) && !isHugePages(name);
}

/** Whether a pod may ask for it as a whole, in `spec.resources`. */
export function isPodLevelResource(name: string): boolean {
  return name === "cpu" || name === "memory" || isHugePages(name);
}

export function containerResourceProblems(name: string): readonly string[] {
  if (name === "cpu" || name === "memory" || name === "ephemeral-storage") return [];
  const problems = qualifiedNameProblems(name);
  if (!name.includes("/") && !isHugePages(name)) problems.push("must be a standard resource for containers");
  if (!isNativeResource(name) && !isExtendedResource(name)) {
    problems.push("doesn't follow extended resource name standard");
  }
  return problems;
}

export function validateAmount(path: string, name: string, amount: string): FieldErrors {
  const quantity = Quantity.parse(amount);
  return [
    ...invalidIf(quantity.sign() < 0, path, amount, "must be greater than or equal to 0"),
    ...invalidIf(!quantity.isInteger() && isExtendedResource(name), path, amount, "must be an integer"),
  ];
}

export function compareAmounts(a: string, b: string): number {
  return Quantity.parse(a).compare(Quantity.parse(b));
}

/** The API keeps amounts in a resource list to thousandths, rounded up. */
export function roundResources(list: ResourceList | undefined): ResourceList | undefined {
  if (list === undefined || Object.values(list).every((amount) => rounded(amount) === amount)) return list;
  return Object.fromEntries(Object.entries(list).map(([name, amount]) => [name, rounded(amount)]));
}

function rounded(amount: string): string {
  return Quantity.parse(amount).roundUpToMillis().toString();
}

/** The list, with the entries of `fallback` that it lacks. */
export function withMissingResources(
  list: ResourceList | undefined,
  fallback: ResourceList | undefined,
): ResourceList | undefined {
  for (const name in fallback) if (list === undefined || !Object.hasOwn(list, name)) return { ...fallback, ...list };
  return list;
}

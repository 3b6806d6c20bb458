/** A namespace's labels choose a standard for each of three modes. */
import { invalid } from "../../../api/field-errors.ts";
import type { Labels } from "../../../api/labels.ts";
import type { PodTemplateSpec } from "../../../api/types/core-v1.ts";
import type { FieldErrors } from "../../kinds/validation/fields.ts";
import { BASELINE } from "./baseline.ts";
import type { Violation } from "./check.ts";
import { restrictedChecks } from "./restricted.ts";

export type Mode = "enforce" | "warn" | "audit";

/** A level at a version, which is `latest` or such as `v1.30`. */
export type Standard = { readonly level: string; readonly version: string };

const LABELS: Readonly<Record<Mode, Record<keyof Standard, string>>> = {
  enforce: { level: "pod-security.kubernetes.io/enforce", version: "pod-security.kubernetes.io/enforce-version" },
  audit: { level: "pod-security.kubernetes.io/audit", version: "pod-security.kubernetes.io/audit-version" },
  warn: { level: "pod-security.kubernetes.io/warn", version: "pod-security.kubernetes.io/warn-version" },
};
const MODES: readonly Mode[] = ["enforce", "audit", "warn"];
const LEVELS = ["privileged", "baseline", "restricted"];
const VERSION = /^(latest|v1\.(0|[1-9][0-9]*))$/;

/** Undefined stands for the privileged level, which allows everything. */
export function standardOf(labels: Labels | undefined, mode: Mode): Standard | undefined {
  const level = labels?.[LABELS[mode].level];
  const version = labels?.[LABELS[mode].version];
  if (level === undefined && mode === "warn") {
    // Otherwise a Deployment would be accepted in silence, and only its pods refused.
    const enforced = standardOf(labels, "enforce");
    return enforced && { level: enforced.level, version: version ?? enforced.version };
  }
  return level === undefined || level === "privileged" ? undefined : { level, version: version ?? "latest" };
}

export function describeStandard({ level, version }: Standard): string {
  return `"${level}:${version}"`;
}

export function violationsOf(pod: PodTemplateSpec, { level, version }: Standard): Violation[] {
  const minor = version === "latest" ? Infinity : Number(version.slice("v1.".length));
  const checks = level === "baseline" ? BASELINE : restrictedChecks(minor);
  return checks.flatMap((check) => check(pod, minor) ?? []);
}

export function validatePolicyLabels(labels: Labels | undefined): FieldErrors {
  const check = (key: string, isValid: (value: string) => boolean, detail: string): FieldErrors => {
    const value = labels?.[key];
    return value === undefined || isValid(value) ? [] : [invalid(`metadata.labels[${key}]`, value, detail)];
  };
  return MODES.flatMap((mode) => [
    ...check(LABELS[mode].level, (level) => LEVELS.includes(level), `must be one of ${LEVELS.join(", ")}`),
    ...check(LABELS[mode].version, (version) => VERSION.test(version), 'must be "latest" or "v1.x"'),
  ]);
}

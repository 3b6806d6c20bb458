import { keyOf } from "../../api/object.ts";
import type { Job, PodFailurePolicyRule } from "../../api/types/batch-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { findCondition } from "../../rules/conditions.ts";
import { containerStatusesOf } from "./pods.ts";

/** `action` is FailJob, FailIndex, Ignore or Count. */
export type Ruling = { readonly action: string; readonly message?: string };

/** What the first matching rule of the Job's pod failure policy makes of a failed pod. */
export function ruleOnFailure(job: Job, pod: Pod): Ruling {
  for (const [position, rule] of (job.spec.podFailurePolicy?.rules ?? []).entries()) {
    const evidence = matchExitCodes(rule, pod) ?? matchConditions(rule, pod);
    if (evidence)
      return { action: rule.action, message: `${evidence} matching ${rule.action} rule at index ${position}` };
  }
  return { action: "Count" };
}

function matchExitCodes({ onExitCodes }: PodFailurePolicyRule, pod: Pod): string | undefined {
  if (onExitCodes === undefined) return undefined;
  const { containerName, operator, values } = onExitCodes;
  for (const { name, state } of containerStatusesOf(pod)) {
    const exitCode = state?.terminated?.exitCode ?? 0;
    if (exitCode === 0 || (containerName !== undefined && containerName !== name)) continue;
    if (values.includes(exitCode) === (operator === "In")) {
      return `Container ${name} for pod ${keyOf(pod)} failed with exit code ${exitCode}`;
    }
  }
  return undefined;
}

function matchConditions({ onPodConditions = [] }: PodFailurePolicyRule, pod: Pod): string | undefined {
  const match = onPodConditions.find(
    ({ type, status }) => findCondition(pod.status?.conditions, type)?.status === status,
  );
  return match && `Pod ${keyOf(pod)} has condition ${match.type}`;
}

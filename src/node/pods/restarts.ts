import type { ContainerRestartRule, Pod } from "../../api/types/core-v1.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";
import type { Slot } from "./state.ts";

/** The image exactly as the spec named it, which a runtime may report in another form. */
const IMAGE_NOTE = "flotilla.dev/image";
/** How many restarts in a row led to this run. */
const STREAK_NOTE = "flotilla.dev/restart-streak";

export const FIRST_BACK_OFF_MS = 10_000;
export const LONGEST_BACK_OFF_MS = 300_000;
/** A run this long starts the back-off afresh. */
const HEALTHY_RUN_MS = 600_000;

export function notesFor(image: string, streak: number): Record<string, string> {
  return { [IMAGE_NOTE]: image, [STREAK_NOTE]: String(streak) };
}

export function hasOldImage({ current, spec }: Slot): boolean {
  const image = current?.annotations[IMAGE_NOTE];
  return image !== undefined && image !== spec.image;
}

/** Whether the policy gives a container that has exited another run. */
export function willRestart(slot: Slot, pod: Pod): boolean {
  const { role, spec, current, stopping } = slot;
  if (current?.state !== "exited" || role === "ephemeral") return false;
  if (role === "sidecar" || stopping?.cause === "change") return true;
  if (spec.restartPolicyRules?.some((rule) => asksForRestart(rule, current.exitCode ?? 0))) return true;
  const policy = spec.restartPolicy ?? pod.spec.restartPolicy ?? "Always";
  if (policy === "Never") return false;
  const hasFailed = current.exitCode !== 0 || stopping?.cause === "failure";
  return hasFailed || (policy === "Always" && role === "app");
}

function asksForRestart({ action, exitCodes }: ContainerRestartRule, exitCode: number): boolean {
  const isListed = exitCodes?.values?.includes(exitCode) ?? false;
  return action === "Restart" && exitCodes !== undefined && isListed === (exitCodes.operator === "In");
}

/** How many restarts in a row count against the next one. A new image, sandbox or size wipes the slate. */
export function streakOf(slot: Slot, sandboxId: string | undefined): number {
  const { current, stopping } = slot;
  if (current === undefined || current.sandboxId !== sandboxId) return 0;
  if (hasOldImage(slot) || stopping?.cause === "change" || runTimeMs(current) >= HEALTHY_RUN_MS) return 0;
  return Number(current.annotations[STREAK_NOTE] ?? 0);
}

/** The first restart is immediate. Later ones wait 10 s, 20 s, 40 s and so on, up to five minutes. */
export function restartDelayMs(slot: Slot, sandboxId: string | undefined): number {
  const streak = streakOf(slot, sandboxId);
  return streak === 0 ? 0 : backoffMs(streak, FIRST_BACK_OFF_MS, LONGEST_BACK_OFF_MS);
}

export function restartAtMs(slot: Slot, sandboxId: string | undefined): number {
  const delayMs = restartDelayMs(slot, sandboxId);
  return delayMs === 0 ? 0 : (slot.current?.finishedAtMs ?? 0) + delayMs;
}

function runTimeMs({ startedAtMs, finishedAtMs }: RuntimeContainer): number {
  return startedAtMs && finishedAtMs ? finishedAtMs - startedAtMs : 0;
}

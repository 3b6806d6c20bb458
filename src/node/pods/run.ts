import type { Pod } from "../../api/types/core-v1.ts";
import type { EventNote } from "../../reconcile/events.ts";
import type { RuntimeContainer, Sandbox } from "../runtimes/runtime.ts";
import type { References } from "../sources/references.ts";
import type { PodVolumes } from "../volumes/pod-volumes.ts";
import type { PodContext } from "./context.ts";
import type { PodState, Slot } from "./state.ts";

/** A pod's worker, as the steps that it has begun see it. */
export interface PodRun {
  readonly context: PodContext;
  readonly state: PodState;
  /** The ConfigMaps and Secrets that the pod uses. */
  readonly references: References;
  /** Absent where nothing is executed. */
  readonly volumes: PodVolumes | undefined;
  /** Aborts when the pod begins to end. */
  readonly startSignal: AbortSignal;
  /** The pod that Events are about, which for a static pod is its mirror. */
  readonly subject: Pod;
  observe(report: Sandbox | RuntimeContainer): void;
}

const SPEC_FIELDS = { init: "initContainers", sidecar: "initContainers", app: "containers" };

export function note(run: PodRun, type: EventNote["type"], reason: string, message: string, slot?: Slot): void {
  const field = slot && (slot.role === "ephemeral" ? "ephemeralContainers" : SPEC_FIELDS[slot.role]);
  const fieldPath = slot && `spec.${field}{${slot.spec.name}}`;
  run.context.record(run.subject, { type, reason, message, fieldPath });
}

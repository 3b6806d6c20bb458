import { isBeingDeleted } from "../api/object.ts";
import type { ContainerStatus, Pod } from "../api/types/core-v1.ts";
import { findCondition, isConditionTrue } from "../rules/conditions.ts";
import { isPodReady } from "../rules/pod-status.ts";
import { counted, detailed } from "./wording.ts";

/** Why a pod is not serving, as far as its own status says, in words that follow its name. */
export function troubleOf(pod: Pod): string | undefined {
  const { phase, reason, message, conditions } = pod.status ?? {};
  if (isBeingDeleted(pod)) return "is being deleted";
  if (phase === "Succeeded") return undefined;
  if (phase === "Failed") return detailed("has failed", reason, message ?? containerTrouble(pod));
  if (isPodReady(pod)) return undefined;
  if (!pod.spec.nodeName) return detailed("has no node", findCondition(conditions, "PodScheduled")?.message);
  const cause = containerTrouble(pod) ?? closedGates(pod);
  if (cause === undefined && phase !== "Running") return `has not been started by node ${pod.spec.nodeName}`;
  return detailed("is not ready", cause ?? findCondition(conditions, "Ready")?.message);
}

/** Init containers run in order, so only the first that is not through says anything. */
function containerTrouble({ status }: Pod): string | undefined {
  const isThrough = ({ ready, state }: ContainerStatus): boolean => ready || state?.terminated?.exitCode === 0;
  const blocking = status?.initContainerStatuses?.find((container) => !isThrough(container));
  if (blocking) return `init container ${blocking.name} ${stateOf(blocking, "is still running, or is not ready")}`;
  const unready = status?.containerStatuses?.filter(({ ready }) => !ready) ?? [];
  const states = unready.map(
    (each) => `container ${each.name} ${stateOf(each, "runs, but has not passed its probes")}`,
  );
  return states.join("; ") || undefined;
}

function stateOf({ state, lastState, restartCount }: ContainerStatus, whenRunning: string): string {
  const { waiting, terminated } = state ?? {};
  const lastExit = lastState?.terminated;
  const history = lastExit ? ` (${counted(restartCount, "restart")}, last exit code ${lastExit.exitCode})` : "";
  if (terminated) return detailed(`exited with code ${terminated.exitCode}`, terminated.reason);
  return (waiting ? detailed("is waiting", waiting.reason, waiting.message) : whenRunning) + history;
}

function closedGates({ spec, status }: Pod): string | undefined {
  const gates = spec.readinessGates?.map(({ conditionType }) => conditionType) ?? [];
  const closed = gates.filter((gate) => !isConditionTrue(status?.conditions, gate));
  return closed.length > 0 ? `these readiness gates are not True: ${closed.join(", ")}` : undefined;
}

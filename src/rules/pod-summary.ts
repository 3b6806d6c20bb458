/** The one word, and the two counts, in which `kubectl get pods` sums up a pod. */
import type { ContainerStateTerminated, ContainerStatus, Pod } from "../api/types/core-v1.ts";
import { findCondition, isConditionTrue } from "./conditions.ts";
import { isSidecar } from "./pod-resources.ts";
import { isPodFinished, isPodReady } from "./pod-status.ts";

/** How far initialization has come: the statuses up to the first container that holds it up, and why that does. */
type Initialization = { readonly reached: readonly ContainerStatus[]; readonly obstacle?: string };

export function podStatusWord(pod: Pod): string {
  if (pod.metadata.deletionTimestamp !== undefined) {
    if (pod.status?.reason === "NodeLost") return "Unknown";
    if (!isPodFinished(pod)) return "Terminating";
  }
  const initialization = initializationOf(pod);
  const ofContainers = isPastInitialization(pod, initialization) ? containersWord(pod) : undefined;
  const isGated = findCondition(pod.status?.conditions, "PodScheduled")?.reason === "SchedulingGated";
  return (
    ofContainers ??
    initialization.obstacle ??
    (isGated ? "SchedulingGated" : (pod.status?.reason ?? pod.status?.phase ?? ""))
  );
}

/** Sidecars count as containers. */
export function readyContainers(pod: Pod): { readonly ready: number; readonly total: number } {
  const initialization = initializationOf(pod);
  const sidecars = initialization.reached.filter(
    (status) => isStartedSidecar(pod, status) && status.ready && status.state?.terminated?.exitCode !== 0,
  );
  const others = isPastInitialization(pod, initialization)
    ? (pod.status?.containerStatuses?.filter(isServing) ?? [])
    : [];
  const total = pod.spec.containers.length + (pod.spec.initContainers?.filter(isSidecar).length ?? 0);
  return { ready: sidecars.length + others.length, total };
}

/** Once a pod is initialized, the restarts of its ordinary init containers are history. */
export function restartsOf(pod: Pod): { readonly count: number; readonly lastAt: string | undefined } {
  const initialization = initializationOf(pod);
  const counted = isPastInitialization(pod, initialization)
    ? [
        ...initialization.reached.filter((status) => isSidecarStatus(pod, status)),
        ...(pod.status?.containerStatuses ?? []),
      ]
    : initialization.reached;
  const endings = counted.flatMap(({ lastState }) => lastState?.terminated?.finishedAt ?? []);
  return { count: counted.reduce((sum, { restartCount }) => sum + restartCount, 0), lastAt: endings.sort().at(-1) };
}

function initializationOf(pod: Pod): Initialization {
  const statuses = pod.status?.initContainerStatuses ?? [];
  const index = statuses.findIndex(
    (status) => status.state?.terminated?.exitCode !== 0 && !isStartedSidecar(pod, status),
  );
  if (index === -1) return { reached: statuses };
  const { terminated, waiting } = statuses[index]?.state ?? {};
  const waitingReason = waiting?.reason === "PodInitializing" ? undefined : waiting?.reason;
  const why = terminated
    ? endingWord(terminated)
    : (waitingReason ?? `${index}/${pod.spec.initContainers?.length ?? 0}`);
  return { reached: statuses.slice(0, index + 1), obstacle: `Init:${why}` };
}

function isPastInitialization(pod: Pod, { obstacle }: Initialization): boolean {
  return obstacle === undefined || isConditionTrue(pod.status?.conditions, "Initialized");
}

function isSidecarStatus({ spec }: Pod, { name }: ContainerStatus): boolean {
  return spec.initContainers?.some((container) => container.name === name && isSidecar(container)) ?? false;
}

function isStartedSidecar(pod: Pod, status: ContainerStatus): boolean {
  return status.started === true && isSidecarStatus(pod, status);
}

function isServing({ ready, state }: ContainerStatus): boolean {
  return ready && state?.running !== undefined;
}

/** The first container that is waiting or has ended speaks for the pod, unless it has completed and another runs on. */
function containersWord(pod: Pod): string | undefined {
  const statuses = pod.status?.containerStatuses ?? [];
  const word = statuses.map(containerWord).find((each) => each !== undefined);
  if (word !== "Completed" || !statuses.some(isServing)) return word;
  return isPodReady(pod) ? "Running" : "NotReady";
}

function containerWord({ state }: ContainerStatus): string | undefined {
  return state?.waiting?.reason ?? (state?.terminated && endingWord(state.terminated));
}

function endingWord({ reason, signal, exitCode }: ContainerStateTerminated): string {
  return reason ?? (signal ? `Signal:${signal}` : `ExitCode:${exitCode}`);
}

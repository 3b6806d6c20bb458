import { parseTimeMs } from "../../api/time.ts";
import type { ContainerState, ContainerStatus, Pod } from "../../api/types/core-v1.ts";
import type { RuntimeContainer } from "../runtimes/runtime.ts";

export function containerStatusesOf({ status }: Pod): ContainerStatus[] {
  const { initContainerStatuses = [], containerStatuses = [], ephemeralContainerStatuses = [] } = status ?? {};
  return [...initContainerStatuses, ...containerStatuses, ...ephemeralContainerStatuses];
}

/** The runs of a container that its status tells of, oldest first. They belong to no sandbox. */
export function recordedRuns(podUid: string, status: ContainerStatus): RuntimeContainer[] {
  const { state, lastState, restartCount } = status;
  const runs = state?.waiting
    ? [runOf(podUid, status, lastState, restartCount)]
    : [runOf(podUid, status, lastState, restartCount - 1), runOf(podUid, status, state, restartCount)];
  return runs.flatMap((run) => run ?? []);
}

function runOf(
  podUid: string,
  status: ContainerStatus,
  { running, terminated }: ContainerState = {},
  attempt: number,
): RuntimeContainer | undefined {
  const id = (running ? status.containerID : terminated?.containerID)?.split("://")[1];
  if (id === undefined || attempt < 0) return undefined;
  return {
    type: "container",
    id,
    sandboxId: "",
    podUid,
    name: status.name,
    attempt,
    state: running ? "running" : "exited",
    imageName: status.image,
    imageId: status.imageID,
    imageRef: status.imageID,
    annotations: {},
    startedAtMs: parseTimeMs((running ?? terminated)?.startedAt),
    finishedAtMs: parseTimeMs(terminated?.finishedAt),
    exitCode: terminated?.exitCode,
    reason: terminated?.reason,
    message: terminated?.message,
  };
}

/** The signs in its pods that a revision is bad, each as words that follow "because". */
import type { ContainerStatus, Pod } from "../api/types/core-v1.ts";

const PULL_FAILURES = new Set(["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"]);

function firstAmong(
  pods: readonly Pod[],
  describe: (container: ContainerStatus) => string | undefined,
): string | undefined {
  for (const { metadata, status } of pods) {
    const { initContainerStatuses = [], containerStatuses = [] } = status ?? {};
    for (const container of [...initContainerStatuses, ...containerStatuses]) {
      const trouble = describe(container);
      const role = initContainerStatuses.includes(container) ? "init container" : "container";
      if (trouble) return `${role} ${container.name} of pod ${metadata.name} ${trouble}`;
    }
  }
  return undefined;
}

/** A node restarts a container at once the first time, so one crash alone is forgiven. */
export function crashLoopAmong(pods: readonly Pod[]): string | undefined {
  return firstAmong(pods, ({ state, lastState }) => {
    if (state?.waiting?.reason !== "CrashLoopBackOff") return undefined;
    return `keeps crashing (CrashLoopBackOff, exit code ${lastState?.terminated?.exitCode ?? "unknown"})`;
  });
}

export function pullFailureAmong(pods: readonly Pod[]): string | undefined {
  return firstAmong(pods, ({ state, image }) => {
    const reason = state?.waiting?.reason ?? "";
    return PULL_FAILURES.has(reason) ? `cannot pull its image ${image} (${reason})` : undefined;
  });
}

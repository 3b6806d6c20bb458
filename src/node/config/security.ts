import type { Container, Pod } from "../../api/types/core-v1.ts";
import type { Int64 } from "../../api/values.ts";
import { describePod } from "../pods/container-status.ts";
import type { ContainerSecurity, Image } from "../runtimes/runtime.ts";

/** Parts of /proc and /sys that tell of the host, or let a container change it. */
const MASKED_PATHS = [
  "/proc/acpi",
  "/proc/asound",
  "/proc/interrupts",
  "/proc/kcore",
  "/proc/keys",
  "/proc/latency_stats",
  "/proc/sched_debug",
  "/proc/scsi",
  "/proc/timer_list",
  "/proc/timer_stats",
  "/sys/devices/virtual/powercap",
  "/sys/firmware",
];
const READ_ONLY_PATHS = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"];

function idOf(id: Int64 | undefined): number | undefined {
  return id === undefined ? undefined : Number(id);
}

/** The container's own settings override its pod's, and both override the image's user. */
export function securityOf(pod: Pod, container: Container, image: Image): ContainerSecurity {
  const shared = pod.spec.securityContext ?? {};
  const own = container.securityContext ?? {};
  const user = idOf(own.runAsUser ?? shared.runAsUser) ?? image.user ?? 0;
  const isUnmasked = own.procMount === "Unmasked";
  return {
    privileged: own.privileged === true,
    runAsUser: typeof user === "number" ? user : undefined,
    runAsUsername: typeof user === "string" ? user : undefined,
    runAsGroup: idOf(own.runAsGroup ?? shared.runAsGroup),
    supplementalGroups: [shared.fsGroup, ...(shared.supplementalGroups ?? [])].flatMap((id) => idOf(id) ?? []),
    readOnlyRootFilesystem: own.readOnlyRootFilesystem === true,
    noNewPrivileges: own.allowPrivilegeEscalation === false,
    addCapabilities: own.capabilities?.add ?? [],
    dropCapabilities: own.capabilities?.drop ?? [],
    maskedPaths: isUnmasked ? [] : MASKED_PATHS,
    readOnlyPaths: isUnmasked ? [] : READ_ONLY_PATHS,
    seccomp: own.seccompProfile ?? shared.seccompProfile,
    appArmor: own.appArmorProfile ?? shared.appArmorProfile,
    seLinux: own.seLinuxOptions ?? shared.seLinuxOptions,
  };
}

/** Throws if `runAsNonRoot` is set and the container would, or might, run as root. */
export function checkNonRoot(pod: Pod, container: Container, image: Image): void {
  const shared = pod.spec.securityContext;
  const own = container.securityContext;
  if (!(own?.runAsNonRoot ?? shared?.runAsNonRoot)) return;
  const where = `(pod: "${describePod(pod)}", container: ${container.name})`;
  const chosen = idOf(own?.runAsUser ?? shared?.runAsUser);
  if (chosen === 0) throw new Error(`container's runAsUser breaks non-root policy ${where}`);
  if (chosen !== undefined) return;
  if (typeof image.user === "string") {
    const doubt = `image has non-numeric user (${image.user}), cannot verify user is non-root`;
    throw new Error(`container has runAsNonRoot and ${doubt} ${where}`);
  }
  if (!image.user) throw new Error(`container has runAsNonRoot and image will run as root ${where}`);
}

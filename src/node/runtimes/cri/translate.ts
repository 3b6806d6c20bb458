/** Between the agent's view of sandboxes, containers and images, and CRI's messages. */
import { join } from "node:path";
import type { Decoded, Encodable } from "../../../api/grpc/message.ts";
import { isCgroupV2 } from "../../stats/kernel-files.ts";
import type {
  ContainerConfig,
  Image,
  PodIdentity,
  Resources,
  RuntimeContainer,
  Sandbox,
  SandboxConfig,
  SecurityProfile,
} from "../runtime.ts";
import { CPU_PERIOD_MICROSECONDS, cpuQuotaMicroseconds, cpuShares } from "./cgroups.ts";
import type {
  ContainerSpec,
  ContainerStatus,
  ImageStatus,
  LinuxResources,
  Profile,
  SandboxSpec,
  SandboxStatus,
} from "./protocol.ts";

/** Marks what this node made, so that it never adopts or removes what else the runtime holds. */
export const NODE_LABEL = "flotilla.dev/node";
/** CRI does not report these, so they are kept as annotations. */
export const CGROUP_NOTE = "flotilla.dev/cgroup";
const SANDBOX_NOTE = "flotilla.dev/sandbox";
const IMAGE_ID_NOTE = "flotilla.dev/image-id";
export const POD_UID_LABEL = "io.kubernetes.pod.uid";

/** Where a pod is placed on the node. */
export type Placement = { readonly nodeName: string; readonly rootDir: string; readonly cgroup: string };

/** Tools such as crictl and log collectors read the `io.kubernetes` labels. */
function labelsOf(pod: PodIdentity, { nodeName }: Placement): Record<string, string> {
  return {
    "io.kubernetes.pod.name": pod.name,
    "io.kubernetes.pod.namespace": pod.namespace,
    [POD_UID_LABEL]: pod.uid,
    [NODE_LABEL]: nodeName,
  };
}

export function linuxResources(resources: Resources): Encodable<typeof LinuxResources> {
  const { cpuRequestMillicores, cpuLimitMillicores, memoryLimitBytes } = resources;
  return {
    cpuShares: cpuShares(cpuRequestMillicores),
    cpuPeriod: CPU_PERIOD_MICROSECONDS,
    cpuQuota: cpuQuotaMicroseconds(cpuLimitMillicores),
    memoryLimitBytes,
    memoryAndSwapLimitBytes: memoryLimitBytes,
    // Out of memory, the whole container is killed and restarted, rather than limping on without one of its processes.
    cgroupV2Files: isCgroupV2() ? { "memory.oom.group": "1" } : undefined,
  };
}

export function sandboxSpec(config: SandboxConfig, placement: Placement): Encodable<typeof SandboxSpec> {
  const { name, namespace = "", uid = "", labels, annotations } = config.pod.metadata;
  return {
    metadata: { name, namespace, uid, attempt: config.attempt },
    hostname: config.hostname,
    logDirectory: config.logDirectory,
    dns: config.dns,
    ports: config.ports.map((port) => ({
      ...port,
      protocol: port.protocol === "UDP" || port.protocol === "SCTP" ? port.protocol : "TCP",
    })),
    labels: { ...labels, ...labelsOf({ name, namespace, uid }, placement) },
    annotations: { ...annotations, [CGROUP_NOTE]: placement.cgroup },
    linux: {
      cgroupParent: placement.cgroup,
      security: { namespaces: config.namespaces, privileged: config.privileged, seccomp: { type: "RuntimeDefault" } },
      sysctls: config.sysctls,
      resources: linuxResources(config.resources),
    },
  };
}

function profileOf({ type, localhostProfile = "" }: SecurityProfile, directory = ""): Encodable<typeof Profile> {
  if (type === "Localhost") return { type, localhostRef: join(directory, localhostProfile) };
  return { type: type === "Unconfined" ? type : "RuntimeDefault" };
}

export function containerSpec(
  config: ContainerConfig,
  sandbox: Sandbox,
  { namespaces }: SandboxConfig,
  placement: Placement,
): Encodable<typeof ContainerSpec> {
  const { name, attempt, security, targetContainerId: targetId } = config;
  const { seccomp = { type: "Unconfined" }, appArmor } = security;
  return {
    ...config,
    metadata: { name, attempt },
    image: { image: config.image.id, userSpecifiedImage: config.imageName },
    env: Array.from(config.env, ([name, value]) => ({ name, value })),
    labels: { ...labelsOf(sandbox.pod, placement), "io.kubernetes.container.name": name },
    annotations: { ...config.annotations, [SANDBOX_NOTE]: sandbox.id, [IMAGE_ID_NOTE]: config.image.id },
    linux: {
      resources: { ...linuxResources(config.resources), oomScoreAdjustment: config.oomScoreAdjustment },
      security: {
        ...security,
        capabilities: { add: security.addCapabilities, drop: security.dropCapabilities },
        namespaces:
          targetId && namespaces.pid === "container" ? { ...namespaces, pid: "target", targetId } : namespaces,
        seccomp: profileOf(seccomp, join(placement.rootDir, "seccomp")),
        appArmor: appArmor && profileOf(appArmor),
      },
    },
  };
}

export function sandboxReport({ id, metadata, state, network }: Decoded<typeof SandboxStatus>): Sandbox {
  const { attempt, ...pod } = metadata;
  const addresses = [network, ...network.others].map(({ address }) => address).filter(Boolean);
  return { type: "sandbox", id, pod, attempt, isReady: state === "ready", addresses };
}

/** What Kubernetes reports of a container whose fate the runtime does not know. */
export const LOST = {
  state: "exited",
  exitCode: 137,
  reason: "ContainerStatusUnknown",
  message: "The container runtime has lost track of the container",
} as const;

function toMs(nanoseconds: number): number | undefined {
  return nanoseconds > 0 ? Math.floor(nanoseconds / 1e6) : undefined;
}

export function containerReport(status: Decoded<typeof ContainerStatus>): RuntimeContainer {
  const { [SANDBOX_NOTE]: sandboxId = "", [IMAGE_ID_NOTE]: imageId = "", ...annotations } = status.annotations;
  const report = {
    type: "container",
    id: status.id,
    sandboxId,
    podUid: status.labels[POD_UID_LABEL] ?? "",
    ...status.metadata,
    imageName: status.image.image,
    imageId,
    imageRef: status.imageRef,
    annotations,
    startedAtMs: toMs(status.startedAtNs),
    logPath: status.logPath,
  } as const;
  if (status.state === "unknown") return { ...report, ...LOST };
  if (status.state !== "exited") return { ...report, state: status.state };
  return {
    ...report,
    state: "exited",
    finishedAtMs: toMs(status.finishedAtNs),
    exitCode: status.exitCode,
    reason: status.reason || undefined,
    message: status.message || undefined,
  };
}

export function imageReport(image: Decoded<typeof ImageStatus>): Image {
  const { id, sizeBytes, isPinned } = image;
  const user = image.uid ?? (image.username || undefined);
  return { id, names: [...image.digests, ...image.tags], sizeBytes, user, isPinned };
}

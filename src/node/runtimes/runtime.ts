import type { Pod, SELinuxOptions } from "../../api/types/core-v1.ts";
import type { Environment } from "../../environment/environment.ts";
import type { NodeName } from "../../rules/node-name.ts";
import type { QosClass } from "../../rules/pod-resources.ts";

/** What a runtime is started with. It lives until `close()`. */
export type RuntimeContext = Environment & {
  readonly nodeName: NodeName;
  readonly nodeAddress: string;
  /** The node's own directory. The agent uses `pods` and `logs` in it. */
  readonly rootDir: string;
  readonly sandboxImage?: string;
  readonly criEndpoint?: string;
};

/** What a runtime can do. The agent asks this, and never which runtime it has. */
export type RuntimeFeatures = {
  /** Containers are real programs, which need an environment, files and logs. */
  readonly executes: boolean;
  /**
   * Containers have their own mounts, users and network, and the agent is root. It then mounts memory volumes and
   * subPaths, sets file owners, and supplies /etc/hosts.
   */
  readonly isolates: boolean;
};

/** A failure with its own reason for the container's waiting state, such as `ErrImageNeverPull`. */
export class WaitingError extends Error {
  readonly reason: string;

  constructor(reason: string, message: string) {
    super(message);
    this.reason = reason;
  }
}

export type PodIdentity = { readonly uid: string; readonly namespace: string; readonly name: string };

/** Absent means none. */
export type Resources = {
  readonly cpuRequestMillicores?: number;
  readonly cpuLimitMillicores?: number;
  readonly memoryRequestBytes?: number;
  readonly memoryLimitBytes?: number;
};

export type NamespaceMode = "pod" | "container" | "node";
export type SecurityProfile = { readonly type: string; readonly localhostProfile?: string };

export type SandboxConfig = {
  /** For its identity, labels and annotations. */
  readonly pod: Pod;
  readonly attempt: number;
  /** Empty on the host's network. */
  readonly hostname: string;
  readonly logDirectory: string;
  readonly dns: { readonly servers: string[]; readonly searches: string[]; readonly options: string[] };
  readonly ports: readonly { protocol: string; containerPort: number; hostPort: number; hostIP?: string }[];
  readonly namespaces: { readonly network: NamespaceMode; readonly pid: NamespaceMode; readonly ipc: NamespaceMode };
  readonly sysctls: Readonly<Record<string, string>>;
  readonly privileged: boolean;
  readonly qosClass: QosClass;
  /** For the pod as a whole. */
  readonly resources: Resources;
  /** From the pod's RuntimeClass. */
  readonly runtimeHandler?: string;
};

export type Mount = {
  readonly hostPath: string;
  readonly containerPath: string;
  readonly readOnly: boolean;
  readonly propagation: "None" | "HostToContainer" | "Bidirectional";
};

export type ContainerSecurity = {
  readonly privileged: boolean;
  readonly runAsUser?: number;
  /** The image's own user, if it is a name and `runAsUser` is absent. */
  readonly runAsUsername?: string;
  readonly runAsGroup?: number;
  readonly supplementalGroups: readonly number[];
  readonly readOnlyRootFilesystem: boolean;
  readonly noNewPrivileges: boolean;
  readonly addCapabilities: readonly string[];
  readonly dropCapabilities: readonly string[];
  readonly maskedPaths: readonly string[];
  readonly readOnlyPaths: readonly string[];
  readonly seccomp?: SecurityProfile;
  readonly appArmor?: SecurityProfile;
  readonly seLinux?: SELinuxOptions;
};

export type ContainerConfig = {
  readonly name: string;
  /** Its restart count. */
  readonly attempt: number;
  readonly image: Image;
  /** The image as the pod names it. */
  readonly imageName: string;
  readonly command: readonly string[];
  readonly args: readonly string[];
  readonly workingDir?: string;
  readonly env: ReadonlyMap<string, string>;
  readonly mounts: readonly Mount[];
  /** Relative to the sandbox's log directory: `NAME/ATTEMPT.log`, in CRI's line format. */
  readonly logPath: string;
  readonly stdin: boolean;
  readonly stdinOnce: boolean;
  readonly tty: boolean;
  readonly resources: Resources;
  readonly oomScoreAdjustment: number;
  readonly security: ContainerSecurity;
  /** The container whose processes an ephemeral container sees. */
  readonly targetContainerId?: string;
  /** The agent's notes. They come back in every report, so they outlive the agent. */
  readonly annotations: Readonly<Record<string, string>>;
};

/** A report on the namespaces and address that a pod's containers share. Reports are immutable. */
export type Sandbox = {
  readonly type: "sandbox";
  readonly id: string;
  readonly pod: PodIdentity;
  readonly attempt: number;
  readonly isReady: boolean;
  /** Empty on the host's network, and possibly once it has stopped. */
  readonly addresses: readonly string[];
};

/** A report on one run of one container. A restart is a new container with the next attempt. */
export type RuntimeContainer = {
  readonly type: "container";
  readonly id: string;
  readonly sandboxId: string;
  readonly podUid: string;
  readonly name: string;
  readonly attempt: number;
  readonly state: "created" | "running" | "exited";
  /** The image by name, for the pod's status. */
  readonly imageName: string;
  /** The `id` of its Image, by which it counts as in use. */
  readonly imageId: string;
  /** The image by digest, for the status's `imageID`. */
  readonly imageRef: string;
  readonly annotations: Readonly<Record<string, string>>;
  readonly startedAtMs?: number;
  readonly finishedAtMs?: number;
  readonly exitCode?: number;
  /** Such as `OOMKilled` or `StartError`. Without it, the exit code decides between `Completed` and `Error`. */
  readonly reason?: string;
  readonly message?: string;
  /** Absolute. Absent where there are no logs. */
  readonly logPath?: string;
};

export type Image = {
  readonly id: string;
  /** Its tags and digests. */
  readonly names: readonly string[];
  readonly sizeBytes: number;
  /** A number or a name. Absent means root. */
  readonly user?: number | string;
  readonly isPinned: boolean;
};

export type RegistryLogin = {
  readonly username?: string;
  readonly password?: string;
  readonly identityToken?: string;
  readonly registryToken?: string;
};

export type ExecResult = { readonly exitCode: number; readonly output: string } | { readonly timedOut: true };

export type SimulatedUsage = { readonly cpuMillicores: number; readonly memoryBytes: number };

/** How a runtime that executes nothing learns what to act out. */
export interface Script {
  podChanged(pod: Pod): void;
  /** The answer that a readiness probe would get. It changes only when the pod does, so it needs no polling. */
  isReady(pod: Pod, containerName: string): boolean;
  /** Undefined unless the container is running. */
  usageOf(containerId: string): SimulatedUsage | undefined;
}

/** Runs pods for one node. The shape is CRI's. Stopping or removing what is already gone succeeds. */
export interface Runtime {
  /** The scheme of container IDs, such as `containerd`. */
  readonly name: string;
  readonly version: string;
  readonly features: RuntimeFeatures;
  readonly script?: Script;

  /** Sentences about what this pod asks for and will not get here. They become Warning Events. */
  ignoredIn(pod: Pod): string[];
  /** Called before any sandbox that needs an address. */
  setPodCidr(cidr: string): Promise<void>;

  /** Everything that exists, for adoption at start. */
  list(): Promise<(Sandbox | RuntimeContainer)[]>;
  /** Reports each container that exits and each sandbox that dies. A repeat does no harm. There is one listener. */
  onChange(listener: (report: Sandbox | RuntimeContainer) => void): void;
  /** Reports why the runtime has stopped working, and undefined once it works again. There is one listener. */
  onHealthChange?(listener: (problem: string | undefined) => void): void;

  runSandbox(config: SandboxConfig): Promise<Sandbox>;
  /** Kills whatever still runs in it and frees its address. */
  stopSandbox(id: string): Promise<void>;
  /** Removes its containers too. */
  removeSandbox(id: string): Promise<void>;
  resizeSandbox?(id: string, resources: Resources): Promise<void>;

  createContainer(sandbox: Sandbox, sandboxConfig: SandboxConfig, config: ContainerConfig): Promise<string>;
  /** A program that cannot start is no error: it is reported as exited, with code 128 and the reason `StartError`. */
  startContainer(id: string): Promise<RuntimeContainer>;
  /**
   * Sends the stop signal, then SIGKILL when the grace period ends, and resolves with the exited container, or with
   * undefined if there is none. A second call with a shorter grace period may overtake the first.
   */
  stopContainer(id: string, graceSeconds: number): Promise<RuntimeContainer | undefined>;
  removeContainer(id: string): Promise<void>;
  resizeContainer(id: string, resources: Resources): Promise<void>;
  /** `output` is standard output followed by standard error. A time-out of 0 means none. */
  execSync(id: string, command: readonly string[], timeoutSeconds: number): Promise<ExecResult>;

  /** The image, if it is on the node. */
  findImage(name: string, pod: Pod): Promise<Image | undefined>;
  pullImage(name: string, pod: Pod, login: RegistryLogin | undefined, signal: AbortSignal): Promise<Image>;

  /** Lets go of the runtime. Whatever still runs is left for adoption, where the runtime can do that. */
  close(): Promise<void>;
}

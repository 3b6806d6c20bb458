/** The calls and fields of the Container Runtime Interface (runtime.v1) that the node uses. */
import {
  boolean,
  bytes,
  enumeration,
  integer,
  message,
  method,
  optional,
  repeated,
  string,
  stringMap,
  wrapped,
} from "../../../api/grpc/message.ts";

const RUNTIME = "/runtime.v1.RuntimeService";
const IMAGES = "/runtime.v1.ImageService";

const strings = repeated(string);
const boxedInteger = wrapped(integer);
const Empty = message({});
const ById = message({ id: [1, string] });
const StreamUrl = message({ url: [1, string] });
const ImageSpec = message({ image: [1, string], userSpecifiedImage: [18, string] });

const namespaceMode = enumeration("pod", "container", "node", "target");
const Namespaces = message({
  network: [1, namespaceMode],
  pid: [2, namespaceMode],
  ipc: [3, namespaceMode],
  targetId: [4, string],
});
export const Profile = message({
  type: [1, enumeration("RuntimeDefault", "Unconfined", "Localhost")],
  localhostRef: [2, string],
});
export const LinuxResources = message({
  cpuPeriod: [1, integer],
  cpuQuota: [2, integer],
  cpuShares: [3, integer],
  memoryLimitBytes: [4, integer],
  oomScoreAdjustment: [5, integer],
  cgroupV2Files: [9, stringMap],
  memoryAndSwapLimitBytes: [10, integer],
});

const SandboxMetadata = message({ name: [1, string], uid: [2, string], namespace: [3, string], attempt: [4, integer] });
const PortMapping = message({
  protocol: [1, enumeration("TCP", "UDP", "SCTP")],
  containerPort: [2, integer],
  hostPort: [3, integer],
  hostIP: [4, string],
});
const SandboxSecurity = message({ namespaces: [1, Namespaces], privileged: [6, boolean], seccomp: [9, Profile] });
const LinuxSandbox = message({
  cgroupParent: [1, string],
  security: [2, SandboxSecurity],
  sysctls: [3, stringMap],
  resources: [5, LinuxResources],
});
export const SandboxSpec = message({
  metadata: [1, SandboxMetadata],
  hostname: [2, string],
  logDirectory: [3, string],
  dns: [4, message({ servers: [1, strings], searches: [2, strings], options: [3, strings] })],
  ports: [5, repeated(PortMapping)],
  labels: [6, stringMap],
  annotations: [7, stringMap],
  linux: [8, LinuxSandbox],
});

const ContainerMetadata = message({ name: [1, string], attempt: [2, integer] });
const Mount = message({
  containerPath: [1, string],
  hostPath: [2, string],
  readOnly: [3, boolean],
  propagation: [5, enumeration("None", "HostToContainer", "Bidirectional")],
});
const ContainerSecurity = message({
  capabilities: [1, message({ add: [1, strings], drop: [2, strings] })],
  privileged: [2, boolean],
  namespaces: [3, Namespaces],
  seLinux: [4, message({ user: [1, string], role: [2, string], type: [3, string], level: [4, string] })],
  runAsUser: [5, boxedInteger],
  runAsUsername: [6, string],
  readOnlyRootFilesystem: [7, boolean],
  supplementalGroups: [8, repeated(integer)],
  noNewPrivileges: [11, boolean],
  runAsGroup: [12, boxedInteger],
  maskedPaths: [13, strings],
  readOnlyPaths: [14, strings],
  seccomp: [15, Profile],
  appArmor: [16, Profile],
});
export const ContainerSpec = message({
  metadata: [1, ContainerMetadata],
  image: [2, ImageSpec],
  command: [3, strings],
  args: [4, strings],
  workingDir: [5, string],
  env: [6, repeated(message({ name: [1, string], value: [2, string] }))],
  mounts: [7, repeated(Mount)],
  labels: [9, stringMap],
  annotations: [10, stringMap],
  logPath: [11, string],
  stdin: [12, boolean],
  stdinOnce: [13, boolean],
  tty: [14, boolean],
  linux: [15, message({ resources: [1, LinuxResources], security: [2, ContainerSecurity] })],
});

const sandboxState = enumeration("ready", "stopped");
const containerState = enumeration("created", "running", "exited", "unknown");
export const SandboxStatus = message({
  id: [1, string],
  metadata: [2, SandboxMetadata],
  state: [3, sandboxState],
  network: [5, message({ address: [1, string], others: [2, repeated(message({ address: [1, string] }))] })],
  annotations: [8, stringMap],
});
export const ContainerStatus = message({
  id: [1, string],
  metadata: [2, ContainerMetadata],
  state: [3, containerState],
  startedAtNs: [5, integer],
  finishedAtNs: [6, integer],
  exitCode: [7, integer],
  image: [8, ImageSpec],
  imageRef: [9, string],
  reason: [10, string],
  message: [11, string],
  labels: [12, stringMap],
  annotations: [13, stringMap],
  logPath: [15, string],
});
export const ImageStatus = message({
  id: [1, string],
  tags: [2, strings],
  digests: [3, strings],
  sizeBytes: [4, integer],
  uid: [5, boxedInteger],
  username: [6, string],
  isPinned: [8, boolean],
});

const FilesystemUsage = message({ mountPoint: [2, wrapped(string)], usedBytes: [3, boxedInteger] });
const MemoryUsage = message({ workingSet: [2, boxedInteger], usage: [4, boxedInteger], rss: [5, boxedInteger] });
const ContainerStats = message({
  container: [1, ById],
  cpu: [2, message({ nanoseconds: [2, boxedInteger] })],
  memoryBytes: [3, MemoryUsage],
  writableLayer: [4, FilesystemUsage],
});
const Condition = message({ type: [1, string], isTrue: [2, boolean], message: [4, string] });
const Login = message({
  username: [1, string],
  password: [2, string],
  identityToken: [5, string],
  registryToken: [6, string],
});
const ByImage = message({ image: [1, ImageSpec] });

export const Cri = {
  version: method(`${RUNTIME}/Version`, Empty, message({ name: [2, string], version: [3, string] })),
  status: method(
    `${RUNTIME}/Status`,
    message({ verbose: [1, boolean] }),
    message({ status: [1, message({ conditions: [1, repeated(Condition)] })], info: [2, stringMap] }),
  ),
  setPodCidr: method(
    `${RUNTIME}/UpdateRuntimeConfig`,
    message({ config: [1, message({ podCidr: [1, wrapped(string)] })] }),
    Empty,
  ),

  runSandbox: method(`${RUNTIME}/RunPodSandbox`, message({ spec: [1, SandboxSpec], handler: [2, string] }), ById),
  stopSandbox: method(`${RUNTIME}/StopPodSandbox`, ById, Empty),
  removeSandbox: method(`${RUNTIME}/RemovePodSandbox`, ById, Empty),
  sandboxStatus: method(`${RUNTIME}/PodSandboxStatus`, ById, message({ status: [1, SandboxStatus] })),
  listSandboxes: method(
    `${RUNTIME}/ListPodSandbox`,
    message({ filter: [1, message({ labels: [3, stringMap] })] }),
    message({
      items: [1, repeated(message({ id: [1, string], metadata: [2, SandboxMetadata], state: [3, sandboxState] }))],
    }),
  ),

  createContainer: method(
    `${RUNTIME}/CreateContainer`,
    message({ sandboxId: [1, string], spec: [2, ContainerSpec], sandboxSpec: [3, SandboxSpec] }),
    ById,
  ),
  startContainer: method(`${RUNTIME}/StartContainer`, ById, Empty),
  stopContainer: method(`${RUNTIME}/StopContainer`, message({ id: [1, string], graceSeconds: [2, integer] }), Empty),
  removeContainer: method(`${RUNTIME}/RemoveContainer`, ById, Empty),
  resizeContainer: method(
    `${RUNTIME}/UpdateContainerResources`,
    message({ id: [1, string], resources: [2, LinuxResources] }),
    Empty,
  ),
  reopenLog: method(`${RUNTIME}/ReopenContainerLog`, ById, Empty),
  containerStatus: method(`${RUNTIME}/ContainerStatus`, ById, message({ status: [1, ContainerStatus] })),
  listContainers: method(
    `${RUNTIME}/ListContainers`,
    message({ filter: [1, message({ labels: [4, stringMap] })] }),
    message({
      items: [1, repeated(message({ id: [1, string], metadata: [3, ContainerMetadata], state: [6, containerState] }))],
    }),
  ),
  listStats: method(`${RUNTIME}/ListContainerStats`, Empty, message({ items: [1, repeated(ContainerStats)] })),

  execSync: method(
    `${RUNTIME}/ExecSync`,
    message({ id: [1, string], command: [2, strings], timeoutSeconds: [3, integer] }),
    message({ stdout: [1, bytes], stderr: [2, bytes], exitCode: [3, integer] }),
  ),
  exec: method(
    `${RUNTIME}/Exec`,
    message({
      id: [1, string],
      command: [2, strings],
      tty: [3, boolean],
      stdin: [4, boolean],
      stdout: [5, boolean],
      stderr: [6, boolean],
    }),
    StreamUrl,
  ),
  attach: method(
    `${RUNTIME}/Attach`,
    message({ id: [1, string], stdin: [2, boolean], tty: [3, boolean], stdout: [4, boolean], stderr: [5, boolean] }),
    StreamUrl,
  ),
  portForward: method(`${RUNTIME}/PortForward`, ById, StreamUrl),

  listImages: method(`${IMAGES}/ListImages`, Empty, message({ items: [1, repeated(ImageStatus)] })),
  imageStatus: method(`${IMAGES}/ImageStatus`, ByImage, message({ image: [1, optional(ImageStatus)] })),
  pullImage: method(`${IMAGES}/PullImage`, message({ image: [1, ImageSpec], login: [2, Login] }), ById),
  removeImage: method(`${IMAGES}/RemoveImage`, ByImage, Empty),
  imageFilesystems: method(`${IMAGES}/ImageFsInfo`, Empty, message({ items: [1, repeated(FilesystemUsage)] })),
};

/** containerd's own event stream, which is not part of CRI. */
export const subscribeToEvents = method(
  "/containerd.services.events.v1.Events/Subscribe",
  message({ filters: [1, strings] }),
  message({ event: [4, message({ body: [2, bytes] })] }),
);

/** The body of a `/tasks/exit` event. For the container's own process, the two ids are the same. */
export const TaskExit = message({ containerId: [1, string], processId: [2, string] });

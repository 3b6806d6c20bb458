import { setTimeout as pause } from "node:timers/promises";
import type { Pod } from "../../../api/types/core-v1.ts";
import { messageOf } from "../../../environment/errors.ts";
import { childLifetime } from "../../../environment/lifetime.ts";
import { directStats } from "../../stats/direct.ts";
import type { StatsProvider } from "../../stats/provider.ts";
import type { Streams } from "../../streaming/session.ts";
import { type ExecutingRuntime, type ImageStore, isHostImage } from "../executing.ts";
import {
  type ContainerConfig,
  type ExecResult,
  type Image,
  type RegistryLogin,
  type Resources,
  type RuntimeContainer,
  type RuntimeContext,
  type Sandbox,
  type SandboxConfig,
  WaitingError,
} from "../runtime.ts";
import { PodCgroups } from "./cgroups.ts";
import { CALL_TIMEOUT_MS, type CriConnection, hasStatus } from "./connection.ts";
import { removeHalfMadeContainer, removeHalfMadeSandbox } from "./half-made.ts";
import { criImageStore, findImage } from "./image-store.ts";
import { Cri } from "./protocol.ts";
import { criStats } from "./stats.ts";
import { criStreams } from "./streams.ts";
import { Tracker } from "./tracker.ts";
import { containerSpec, linuxResources, type Placement, sandboxSpec } from "./translate.ts";

/** What the node knows of the runtime at the other end. */
export type CriServer = {
  readonly name: string;
  readonly version: string;
  readonly sandboxImage: string | undefined;
  /** The cgroup that holds the node's pods. Without it, the runtime lays out cgroups in its own way. */
  readonly cgroupRoot: string | undefined;
  release?(state: { readonly hasLivePods: boolean }): Promise<void>;
};

/** The runtime takes a moment to notice a new CNI configuration. */
const NETWORK_LOOKS = 100;
const NETWORK_LOOK_INTERVAL_MS = 20;

/** Real containers, through any runtime that speaks CRI. */
export class CriRuntime implements ExecutingRuntime {
  readonly name: string;
  readonly version: string;
  readonly features = { executes: true, isolates: true };
  readonly streams: Streams;
  readonly stats: StatsProvider;
  readonly images: ImageStore;
  readonly #cri: CriConnection;
  readonly #server: CriServer;
  readonly #context: RuntimeContext;
  readonly #cgroups: PodCgroups | undefined;
  readonly #lifetime = childLifetime();
  readonly #tracker: Tracker;
  readonly #tracking: Promise<void>;
  #isNetworkReady = false;

  constructor(cri: CriConnection, server: CriServer, context: RuntimeContext) {
    this.name = server.name;
    this.version = server.version;
    this.#cri = cri;
    this.#server = server;
    this.#context = context;
    this.#cgroups = server.cgroupRoot === undefined ? undefined : new PodCgroups(server.cgroupRoot, context.log);
    this.#tracker = new Tracker(cri, { ...context, signal: this.#lifetime.signal });
    this.#tracking = this.#tracker.run();
    this.streams = criStreams(cri);
    this.images = criImageStore(cri, server.sandboxImage);
    this.stats = this.#cgroups
      ? directStats(({ id, sandboxId }) => ({ cgroup: `${this.#tracker.cgroupOf(sandboxId)}/${id}` }))
      : criStats(cri);
  }

  ignoredIn({ spec }: Pod): string[] {
    return spec.hostUsers === false ? ["hostUsers: false is ignored: the pod shares the node's user ids"] : [];
  }

  async setPodCidr(podCidr: string): Promise<void> {
    await this.#cri.call(Cri.setPodCidr, { config: { podCidr } });
  }

  list(): Promise<(Sandbox | RuntimeContainer)[]> {
    return this.#tracker.readAll();
  }

  onChange(listener: (report: Sandbox | RuntimeContainer) => void): void {
    this.#tracker.onChange = listener;
  }

  onHealthChange(listener: (problem: string | undefined) => void): void {
    this.#tracker.onHealthChange = listener;
  }

  async runSandbox(config: SandboxConfig): Promise<Sandbox> {
    if (config.namespaces.network !== "node") await this.#awaitNetwork();
    const placement = this.#place(config);
    this.#cgroups?.apply(placement.cgroup, config.resources);
    try {
      const spec = sandboxSpec(config, placement);
      const { id } = await this.#cri.call(Cri.runSandbox, { spec, handler: config.runtimeHandler });
      return found(await this.#tracker.readSandbox(id), id);
    } catch (error) {
      await this.#undo(removeHalfMadeSandbox(this.#cri, config.pod.metadata.uid, config.attempt));
      this.#cgroups?.remove(placement.cgroup);
      throw error;
    }
  }

  async stopSandbox(id: string): Promise<void> {
    await this.#cri.callIfFound(Cri.stopSandbox, { id });
    await this.#tracker.readSandbox(id);
    const cgroup = this.#tracker.cgroupOf(id);
    if (cgroup !== undefined) this.#cgroups?.remove(cgroup);
  }

  async removeSandbox(id: string): Promise<void> {
    const cgroup = this.#tracker.cgroupOf(id);
    await this.#cri.callIfFound(Cri.removeSandbox, { id });
    this.#tracker.forget(id);
    if (cgroup !== undefined) this.#cgroups?.remove(cgroup);
  }

  async resizeSandbox(id: string, resources: Resources): Promise<void> {
    const cgroup = this.#tracker.cgroupOf(id);
    if (cgroup !== undefined) this.#cgroups?.apply(cgroup, resources);
  }

  async createContainer(sandbox: Sandbox, sandboxConfig: SandboxConfig, config: ContainerConfig): Promise<string> {
    const placement = this.#place(sandboxConfig);
    try {
      const { id } = await this.#cri.call(Cri.createContainer, {
        sandboxId: sandbox.id,
        spec: containerSpec(config, sandbox, sandboxConfig, placement),
        sandboxSpec: sandboxSpec(sandboxConfig, placement),
      });
      // It must be known before it starts, or an early exit would pass for a stranger's.
      await this.#tracker.readContainer(id);
      return id;
    } catch (error) {
      await this.#undo(removeHalfMadeContainer(this.#cri, sandbox.pod.uid, config));
      throw error;
    }
  }

  async startContainer(id: string): Promise<RuntimeContainer> {
    try {
      await this.#cri.call(Cri.startContainer, { id });
    } catch (error) {
      const report = found(await this.#tracker.readContainer(id), id);
      if (report.state !== "created") return report;
      const finishedAtMs = this.#context.clock.nowMs();
      return {
        ...report,
        state: "exited",
        exitCode: 128,
        reason: "StartError",
        message: messageOf(error),
        finishedAtMs,
      };
    }
    return found(await this.#tracker.readContainer(id), id);
  }

  async stopContainer(id: string, graceSeconds: number): Promise<RuntimeContainer | undefined> {
    const request = { id, graceSeconds: Math.ceil(graceSeconds) };
    await this.#cri.callIfFound(Cri.stopContainer, request, { timeoutMs: graceSeconds * 1000 + CALL_TIMEOUT_MS });
    return this.#tracker.readContainer(id);
  }

  async removeContainer(id: string): Promise<void> {
    await this.#cri.callIfFound(Cri.removeContainer, { id });
    this.#tracker.forget(id);
  }

  async resizeContainer(id: string, resources: Resources): Promise<void> {
    await this.#cri.call(Cri.resizeContainer, { id, resources: linuxResources(resources) });
  }

  async reopenLog(id: string): Promise<void> {
    await this.#cri.call(Cri.reopenLog, { id });
  }

  async execSync(id: string, command: readonly string[], timeoutSeconds: number): Promise<ExecResult> {
    const timeoutMs = timeoutSeconds > 0 ? timeoutSeconds * 1000 + CALL_TIMEOUT_MS : undefined;
    try {
      const { exitCode, stdout, stderr } = await this.#cri.call(
        Cri.execSync,
        { id, command, timeoutSeconds },
        { timeoutMs, signal: this.#lifetime.signal },
      );
      return { exitCode, output: `${stdout}${stderr}` };
    } catch (error) {
      if (hasStatus(error, "DEADLINE_EXCEEDED")) return { timedOut: true };
      throw error;
    }
  }

  async findImage(name: string): Promise<Image | undefined> {
    if (!isHostImage(name)) return findImage(this.#cri, name);
    const remedy = "Start Flotilla with --runtime process, or name a container image.";
    throw new WaitingError("ErrImageNeverPull", `The image "${name}" stands for the machine's own programs. ${remedy}`);
  }

  async pullImage(name: string, _: Pod, login: RegistryLogin | undefined, signal: AbortSignal): Promise<Image> {
    if (isHostImage(name)) await this.findImage(name);
    const { id } = await this.#cri.call(Cri.pullImage, { image: { image: name }, login }, { signal });
    return found(await findImage(this.#cri, id), name);
  }

  async close(): Promise<void> {
    this.#lifetime.abort();
    await this.#tracking;
    this.#cri.close();
    await this.#server.release?.({ hasLivePods: this.#tracker.hasLiveSandboxes });
  }

  /** The failure that called for it is the one to report, and the next try undoes again. */
  async #undo(removal: Promise<void>): Promise<void> {
    const { log } = this.#context;
    await removal.catch((error: unknown) => log.debug("cannot undo a failed creation", { error: messageOf(error) }));
  }

  #place({ pod, qosClass }: SandboxConfig): Placement {
    const { nodeName, rootDir } = this.#context;
    return { nodeName, rootDir, cgroup: this.#cgroups?.pathOf(pod.metadata.uid ?? "", qosClass) ?? "" };
  }

  /** If the network never gets ready, the runtime's own refusal of the sandbox says why. */
  async #awaitNetwork(): Promise<void> {
    for (let look = 0; look < NETWORK_LOOKS && !this.#isNetworkReady; look++) {
      if (look > 0) await pause(NETWORK_LOOK_INTERVAL_MS);
      const { conditions } = (await this.#cri.call(Cri.status, {})).status;
      this.#isNetworkReady ||= conditions.some(({ type, isTrue }) => type === "NetworkReady" && isTrue);
    }
  }
}

function found<T>(value: T | undefined, name: string): T {
  if (value === undefined) throw new Error(`${name} has vanished from the container runtime`);
  return value;
}

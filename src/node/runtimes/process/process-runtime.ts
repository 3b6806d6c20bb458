import { rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { connect } from "node:net";
import { hostname } from "node:os";
import { join } from "node:path";
import type { Duplex, Readable } from "node:stream";
import { UserError } from "../../../environment/errors.ts";
import { directStats } from "../../stats/direct.ts";
import type { Streams } from "../../streaming/session.ts";
import { AddressPool } from "../address-pool.ts";
import { type ExecutingRuntime, isHostImage } from "../executing.ts";
import {
  type ContainerConfig,
  type ExecResult,
  type Image,
  type RuntimeContainer,
  type RuntimeContext,
  type Sandbox,
  type SandboxConfig,
  WaitingError,
} from "../runtime.ts";
import { buildRoot, launchOf } from "./container-root.ts";
import { HostContainer } from "./host-container.ts";
import { ignoredByProcesses } from "./ignored.ts";
import { Reaper } from "./reaper.ts";

const HOST_IMAGE: Image = { id: "host", names: ["host"], sizeBytes: 0, user: process.getuid?.(), isPinned: true };
/** Probes and hooks report no more of a command's output than this. */
const MAX_EXEC_OUTPUT_BYTES = 10 * 1024;
/** A command that has ended may have left its output open in a process that it started. */
const EXEC_DRAIN_MS = 100;

function collect(output: Readable | undefined): { text: string; readonly closed: Promise<unknown> } {
  const collected = { text: "", closed: new Promise((resolve) => output?.once("close", resolve)) };
  output?.setEncoding("utf8").on("data", (text: string) => {
    collected.text = (collected.text + text).slice(0, MAX_EXEC_OUTPUT_BYTES);
  });
  return collected;
}

/** Resolves with undefined if the time runs out first. 0 means no limit. */
function within<T>(timeoutMs: number, work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<undefined>((resolve) => {
    if (timeoutMs > 0) timer = setTimeout(resolve, timeoutMs, undefined);
  });
  return Promise.race([work, timeUp]).finally(() => clearTimeout(timer));
}

/** Runs containers as plain processes of the machine, without any isolation. */
class ProcessRuntime implements ExecutingRuntime {
  readonly name = "process";
  readonly version = process.versions.node;
  readonly features = { executes: true, isolates: false };
  readonly ignoredIn = ignoredByProcesses;
  readonly stats = directStats(({ id }) => ({ sessions: this.#containers.get(id)?.sessions ?? [] }));
  readonly streams: Streams = {
    exec: async (id, command, choice) => this.#container(id).exec(command, choice),
    attach: async (id, choice) => this.#container(id).attach(choice),
    connect: async (id, port) => this.#connect(id, port),
  };
  readonly #context: RuntimeContext;
  /** Holds each container's stand-in for `/`. */
  readonly #rootsDir: string;
  readonly #reaper: Reaper;
  readonly #sandboxes = new Map<string, Sandbox>();
  readonly #containers = new Map<string, HostContainer>();
  #addresses: AddressPool | undefined;
  #onChange: (report: RuntimeContainer) => void = () => {};

  constructor(context: RuntimeContext) {
    this.#context = context;
    this.#rootsDir = join(context.rootDir, "processes");
    this.#reaper = new Reaper(context.log);
    // Processes never outlive Flotilla, so whatever is there belongs to the dead.
    rmSync(this.#rootsDir, { recursive: true, force: true });
  }

  async setPodCidr(cidr: string): Promise<void> {
    if (!cidr.startsWith("127.")) throw new Error(`host processes need a loopback range, but the node has ${cidr}`);
    this.#addresses ??= new AddressPool(cidr);
  }

  async list(): Promise<(Sandbox | RuntimeContainer)[]> {
    return [...this.#sandboxes.values(), ...Array.from(this.#containers.values(), ({ report }) => report)];
  }

  onChange(listener: (report: RuntimeContainer) => void): void {
    this.#onChange = listener;
  }

  async runSandbox({ pod: { metadata }, attempt, namespaces }: SandboxConfig): Promise<Sandbox> {
    const { name, namespace = "", uid = "" } = metadata;
    const addresses = namespaces.network === "node" ? [] : [this.#takeAddress()];
    const id = this.#newId();
    const sandbox: Sandbox = { type: "sandbox", id, pod: { name, namespace, uid }, attempt, isReady: true, addresses };
    this.#sandboxes.set(id, sandbox);
    return sandbox;
  }

  async stopSandbox(id: string): Promise<void> {
    await Promise.all(this.#containersIn(id).map((container) => container.stop(0)));
    const sandbox = this.#sandboxes.get(id);
    if (sandbox === undefined) return;
    for (const address of sandbox.addresses) this.#addresses?.release(address);
    this.#sandboxes.set(id, { ...sandbox, isReady: false, addresses: [] });
  }

  async removeSandbox(id: string): Promise<void> {
    await this.stopSandbox(id);
    await Promise.all(this.#containersIn(id).map(({ report }) => this.removeContainer(report.id)));
    this.#sandboxes.delete(id);
  }

  async createContainer(sandbox: Sandbox, sandboxConfig: SandboxConfig, config: ContainerConfig): Promise<string> {
    const id = this.#newId();
    const root = join(this.#rootsDir, id);
    buildRoot(root, config.mounts);
    const { name, attempt, imageName, annotations } = config;
    const report = {
      type: "container",
      state: "created",
      id,
      sandboxId: sandbox.id,
      podUid: sandbox.pod.uid,
      name,
      attempt,
      imageName,
      imageId: HOST_IMAGE.id,
      imageRef: HOST_IMAGE.id,
      annotations,
      logPath: join(sandboxConfig.logDirectory, config.logPath),
    } as const;
    const launch = launchOf(config, root, sandboxConfig.hostname || hostname());
    const onExit = (exited: RuntimeContainer): void => this.#onChange(exited);
    const context = { ...this.#context, reaper: this.#reaper, onExit };
    this.#containers.set(id, new HostContainer(report, launch, config.stdinOnce, context));
    return id;
  }

  async startContainer(id: string): Promise<RuntimeContainer> {
    return this.#container(id).start();
  }

  async stopContainer(id: string, graceSeconds: number): Promise<RuntimeContainer | undefined> {
    return this.#containers.get(id)?.stop(graceSeconds);
  }

  async removeContainer(id: string): Promise<void> {
    await this.stopContainer(id, 0);
    if (this.#containers.delete(id)) await rm(join(this.#rootsDir, id), { recursive: true, force: true });
  }

  /** Nothing is limited, so there is nothing to change. `ignoredIn` has told the pod so. */
  async resizeContainer(): Promise<void> {}

  async reopenLog(id: string): Promise<void> {
    this.#container(id).reopenLog();
  }

  async execSync(id: string, command: readonly string[], timeoutSeconds: number): Promise<ExecResult> {
    const session = await this.#container(id).exec(command, { stdin: false, stdout: true, stderr: true, tty: false });
    const [stdout, stderr] = [collect(session.stdout), collect(session.stderr)];
    const outcome = await within(timeoutSeconds * 1000, session.outcome);
    if (outcome === undefined) {
      session.close();
      return { timedOut: true };
    }
    if ("failure" in outcome) throw new Error(outcome.failure);
    await within(EXEC_DRAIN_MS, Promise.all([stdout.closed, stderr.closed]));
    return { exitCode: outcome.exitCode, output: stdout.text + stderr.text };
  }

  async findImage(name: string): Promise<Image> {
    if (isHostImage(name)) return HOST_IMAGE;
    const cause = `This node runs programs of the machine itself (image "host"), and cannot run the image "${name}".`;
    throw new WaitingError(
      "ErrImageNeverPull",
      `${cause} For containers, start Flotilla as root with --runtime containerd.`,
    );
  }

  pullImage(name: string): Promise<Image> {
    return this.findImage(name);
  }

  async close(): Promise<void> {
    this.#onChange = () => {};
    await Promise.all([...this.#sandboxes.keys()].map((id) => this.removeSandbox(id)));
    await this.#reaper.close();
  }

  /** A program that listens on every address, or on the pod's own, is found at the pod's. */
  #connect(sandboxId: string, port: number): Duplex {
    const host = this.#sandboxes.get(sandboxId)?.addresses[0] ?? this.#context.nodeAddress;
    return connect({ host, port, allowHalfOpen: true, noDelay: true });
  }

  #takeAddress(): string {
    if (this.#addresses === undefined) throw new Error("the node has no pod CIDR yet");
    return this.#addresses.take();
  }

  #newId(): string {
    return this.#context.random.uuid().replaceAll("-", "");
  }

  #container(id: string): HostContainer {
    const container = this.#containers.get(id);
    if (container === undefined) throw new Error(`container ${id} not found`);
    return container;
  }

  #containersIn(sandboxId: string): HostContainer[] {
    return [...this.#containers.values()].filter(({ report }) => report.sandboxId === sandboxId);
  }
}

export function startProcessRuntime(context: RuntimeContext): ExecutingRuntime {
  if (process.platform === "win32") {
    throw new UserError(
      "The process runtime needs process groups, which Windows lacks. Use WSL, or --runtime simulated.",
    );
  }
  return new ProcessRuntime(context);
}

import type { Pod } from "../../../api/types/core-v1.ts";
import type { Cancel, Clock } from "../../../environment/clock.ts";
import { isPodFinished } from "../../../rules/pod-status.ts";
import { containerStatusesOf, recordedRuns } from "../../pods/recorded-runs.ts";
import { notesFor } from "../../pods/restarts.ts";
import { rolesOf } from "../../pods/state.ts";
import { AddressPool } from "../address-pool.ts";
import type {
  ContainerConfig,
  ExecResult,
  Image,
  Runtime,
  RuntimeContainer,
  Sandbox,
  SandboxConfig,
  Script,
  SimulatedUsage,
} from "../runtime.ts";
import { annotationProblems, behaviourOf } from "./annotations.ts";

/** `cancel` ends the timer of a container that is due to exit, and `onExit` tells those who are waiting for that. */
type Actor = { report: RuntimeContainer; cancel?: Cancel; stopAtMs?: number; onExit?: (() => void)[] };
type Stage = { pod: Pod; sandbox: Sandbox; actors: readonly Actor[] };

const TERMINATED = 143;
const KILLED = 137;
/** Any user but root, so that `runAsNonRoot` holds no pod back. */
const IMAGE_USER = 65534;

/**
 * Executes nothing: containers act out what their pod's annotations say, on the injected clock. A pod has one sandbox,
 * whose ID is its uid, and a container's ID starts with that. Nothing is stored, since the pods' status says it all.
 */
export class SimulatedRuntime implements Runtime, Script {
  readonly name = "simulated";
  readonly version = "1";
  readonly features = { executes: false, isolates: false };
  readonly script: Script = this;
  readonly #clock: Clock;
  readonly #failingImages: ReadonlySet<string> | undefined;
  readonly #stages = new Map<string, Stage>();
  #addresses: AddressPool | undefined;
  #listener: ((report: RuntimeContainer) => void) | undefined;

  /** `pods` are those already on the node. They go on as their status left them. */
  constructor(clock: Clock, pods: readonly Pod[] = [], failingImages?: ReadonlySet<string>) {
    this.#failingImages = failingImages;
    this.#clock = clock;
    for (const pod of pods) if (pod.status?.podIP && !isPodFinished(pod)) this.#restore(pod);
  }

  #restore(pod: Pod): void {
    const stage = this.#addStage(pod, 0, pod.spec.hostNetwork ? [] : [pod.status?.podIP ?? ""]);
    const { id } = stage.sandbox;
    stage.actors = containerStatusesOf(pod).flatMap((status) => {
      const annotations = notesFor(status.image, status.restartCount);
      return recordedRuns(id, status).map((run) => ({ report: { ...run, sandboxId: id, annotations } }));
    });
  }

  #addStage(pod: Pod, attempt: number, addresses: readonly string[]): Stage {
    const { uid, namespace = "", name } = pod.metadata;
    const sandbox: Sandbox = {
      type: "sandbox",
      id: uid,
      pod: { uid, namespace, name },
      attempt,
      isReady: true,
      addresses,
    };
    const stage = { pod, sandbox, actors: [] };
    this.#stages.set(uid, stage);
    return stage;
  }

  #find(id: string): { stage: Stage; actor: Actor } | undefined {
    const stage = this.#stages.get(id.slice(0, id.indexOf(".")));
    const actor = stage?.actors.find(({ report }) => report.id === id);
    return stage && actor && { stage, actor };
  }

  podChanged(pod: Pod): void {
    const stage = this.#stages.get(pod.metadata.uid);
    if (stage === undefined) return;
    stage.pod = pod;
    for (const actor of stage.actors) this.#direct(actor, pod);
  }

  isReady(pod: Pod, containerName: string): boolean {
    return behaviourOf(pod, containerName).isReady;
  }

  usageOf(containerId: string): SimulatedUsage | undefined {
    const { stage, actor } = this.#find(containerId) ?? {};
    return stage && actor?.report.state === "running" ? behaviourOf(stage.pod, actor.report.name) : undefined;
  }

  /** Sets when a running container exits by itself. */
  #direct(actor: Actor, pod: Pod): void {
    const { state, name, startedAtMs = 0 } = actor.report;
    if (state !== "running" || actor.stopAtMs !== undefined) return;
    const { runTimeMs, exitCode } = behaviourOf(pod, name);
    if (runTimeMs === undefined) actor.cancel?.();
    else this.#exitAt(actor, startedAtMs + runTimeMs, exitCode);
  }

  #exitAt(actor: Actor, atMs: number, exitCode: number): void {
    const exit = (): void => {
      actor.report = { ...actor.report, state: "exited", exitCode, finishedAtMs: this.#clock.nowMs() };
      this.#listener?.(actor.report);
      for (const notify of actor.onExit?.splice(0) ?? []) notify();
    };
    actor.cancel?.();
    if (atMs <= this.#clock.nowMs()) exit();
    else actor.cancel = this.#clock.after(atMs - this.#clock.nowMs(), exit);
  }

  ignoredIn(pod: Pod): string[] {
    return annotationProblems(pod);
  }

  async setPodCidr(cidr: string): Promise<void> {
    const taken = [...this.#stages.values()].flatMap(({ sandbox }) => sandbox.addresses);
    this.#addresses = new AddressPool(cidr, taken);
  }

  async list(): Promise<(Sandbox | RuntimeContainer)[]> {
    return [...this.#stages.values()].flatMap(({ sandbox, actors }) => [
      sandbox,
      ...actors.map(({ report }) => report),
    ]);
  }

  onChange(listener: (report: RuntimeContainer) => void): void {
    this.#listener = listener;
  }

  async runSandbox({ pod, attempt }: SandboxConfig): Promise<Sandbox> {
    if (pod.spec.hostNetwork) return this.#addStage(pod, attempt, []).sandbox;
    if (this.#addresses === undefined) throw new Error("the node has no pod CIDR");
    return this.#addStage(pod, attempt, [this.#addresses.take()]).sandbox;
  }

  async stopSandbox(id: string): Promise<void> {
    const stage = this.#stages.get(id);
    if (!stage?.sandbox.isReady) return;
    for (const actor of stage.actors) if (actor.report.state === "running") this.#exitAt(actor, 0, KILLED);
    for (const address of stage.sandbox.addresses) this.#addresses?.release(address);
    stage.sandbox = { ...stage.sandbox, isReady: false, addresses: [] };
  }

  async removeSandbox(id: string): Promise<void> {
    await this.stopSandbox(id);
    this.#stages.delete(id);
  }

  async createContainer(sandbox: Sandbox, _: SandboxConfig, config: ContainerConfig): Promise<string> {
    const { name, attempt, imageName, annotations } = config;
    const stage = this.#stages.get(sandbox.id);
    if (stage === undefined) throw new Error(`there is no sandbox ${sandbox.id}`);
    const report: RuntimeContainer = {
      type: "container",
      id: [sandbox.id, name, attempt].join("."),
      sandboxId: sandbox.id,
      podUid: sandbox.pod.uid,
      name,
      attempt,
      state: "created",
      imageName,
      imageId: imageName,
      imageRef: imageName,
      annotations,
      startedAtMs: undefined,
    };
    stage.actors = stage.actors.concat({ report });
    return report.id;
  }

  async startContainer(id: string): Promise<RuntimeContainer> {
    const found = this.#find(id);
    if (found === undefined) throw new Error(`there is no container ${id}`);
    const { stage, actor } = found;
    actor.report = { ...actor.report, state: "running", startedAtMs: this.#clock.nowMs() };
    this.#direct(actor, stage.pod);
    return actor.report;
  }

  async stopContainer(id: string, graceSeconds: number): Promise<RuntimeContainer | undefined> {
    const { stage, actor } = this.#find(id) ?? {};
    if (stage === undefined || actor?.report.state !== "running") return actor?.report;
    const { stopTimeMs } = behaviourOf(stage.pod, actor.report.name);
    const atMs = this.#clock.nowMs() + Math.min(stopTimeMs, graceSeconds * 1000);
    const exited = new Promise<void>((resolve) => {
      actor.onExit = [...(actor.onExit ?? []), resolve];
    });
    if (actor.stopAtMs === undefined || atMs < actor.stopAtMs) {
      actor.stopAtMs = atMs;
      this.#exitAt(actor, atMs, stopTimeMs > graceSeconds * 1000 ? KILLED : TERMINATED);
    }
    await exited;
    return actor.report;
  }

  async removeContainer(id: string): Promise<void> {
    const { stage, actor } = this.#find(id) ?? {};
    actor?.cancel?.();
    if (stage) stage.actors = stage.actors.filter((other) => other !== actor);
  }

  async resizeContainer(): Promise<void> {
    // There is no cgroup to change. The agent's own record of the size is all there is.
  }

  async execSync(): Promise<ExecResult> {
    throw new Error("a simulated container executes nothing");
  }

  async findImage(name: string, pod: Pod): Promise<Image | undefined> {
    if (this.#failingImages?.has(name)) return undefined;
    const isFailing = rolesOf(pod.spec).some(
      ([each]) => each.image === name && behaviourOf(pod, each.name).isPullFailing,
    );
    return isFailing ? undefined : { id: name, names: [name], sizeBytes: 0, user: IMAGE_USER, isPinned: false };
  }

  async pullImage(name: string, pod: Pod): Promise<Image> {
    const image = await this.findImage(name, pod);
    if (image === undefined) throw new Error("a simulated pull failure was asked for");
    return image;
  }

  async close(): Promise<void> {
    for (const { actors } of this.#stages.values()) for (const actor of actors) actor.cancel?.();
  }
}

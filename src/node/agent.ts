import { keyOf, keyOfRef, type ObjectRef } from "../api/object.ts";
import type { ContainerImage, Node, Pod } from "../api/types/core-v1.ts";
import type { Client } from "../client/client.ts";
import type { Environment } from "../environment/environment.ts";
import { messageOf } from "../environment/errors.ts";
import { childLifetime } from "../environment/lifetime.ts";
import { type EventNote, EventRecorder } from "../reconcile/events.ts";
import { discardedVolumes } from "../rules/local-volumes.ts";
import type { NodeName } from "../rules/node-name.ts";
import { NetworkStarter } from "./network-starter.ts";
import type { NodeNetwork } from "./node-network.ts";
import type { NodeView, PodView, Rejection, ReportedCondition } from "./node-view.ts";
import { NodePaths } from "./paths.ts";
import type { PodContext } from "./pods/context.ts";
import { Leftovers, podUidOf, stopAndRemove } from "./pods/leftovers.ts";
import { PodSet } from "./pods/pod-set.ts";
import { note } from "./pods/run.ts";
import { uidOf } from "./pods/state.ts";
import type { PodWorker } from "./pods/worker.ts";
import { type NodeIdentity, readyCondition } from "./registration/node-object.ts";
import { NodeReporter } from "./registration/reporter.ts";
import type { Runtime } from "./runtimes/runtime.ts";
import type { ClusterSource } from "./sources/cluster-source.ts";
import { isMirror, Mirrors } from "./sources/mirrors.ts";
import { removeDiscardedVolumes } from "./volumes/discarded.ts";
import { prepareRoot, releaseRoot } from "./volumes/node-root.ts";

export type AgentOptions<R extends Runtime> = Environment &
  NodeIdentity & {
    readonly runtime: R;
    readonly rootDir: string;
    /** Acts as `system:node:NAME`. */
    readonly client: Client;
    readonly cluster: ClusterSource;
    readonly network?: NodeNetwork;
    readonly staticPodDir?: string;
    /** Records only Events of the type Warning. */
    readonly isQuiet?: boolean;
  };

/** On a simulated Node: it stops reporting, as one that has lost its network does. */
const DOWN_ANNOTATION = "flotilla.dev/simulate-down";
/** What containers get to finish when the agent stops them on its way out. */
const SHUTDOWN_GRACE_SECONDS = 2;

/** One node. It only connects the parts, each of which owns its state. */
export class NodeAgent<R extends Runtime = Runtime> implements NodeView<R> {
  readonly name: NodeName;
  readonly address: string;
  readonly rootDir: string;
  readonly runtime: R;
  readonly events: EventRecorder;
  readonly #options: AgentOptions<R>;
  readonly #lifetime = childLifetime();
  readonly #context: PodContext;
  readonly #network: NetworkStarter;
  readonly #reporter: NodeReporter;
  readonly #leftovers: Leftovers;
  readonly #pods: PodSet;
  readonly #mirrors: Mirrors;
  #runtimeProblem: string | undefined;
  #wasSilent = false;
  #takingPods: Promise<void> | undefined;
  #hasPods = false;
  #isDiscarding = false;
  #onReady: (() => void) | undefined;

  constructor(options: AgentOptions<R>) {
    const { name, address, rootDir, runtime, client, cluster, network, clock, random } = options;
    const { signal } = this.#lifetime;
    const shared = { clock, random, log: options.log.child({ node: name }), client, runtime, signal };
    const record = (about: Pod | Node, event: EventNote): void => {
      if (!signal.aborted && !(options.isQuiet && event.type === "Normal")) this.events.record(about, event);
    };
    this.#options = options;
    this.name = name;
    this.address = address;
    this.rootDir = rootDir;
    this.runtime = runtime;
    this.events = new EventRecorder(client, { component: "kubelet", host: name }, shared);
    this.#network = new NetworkStarter({ ...shared, network, onChange: () => this.#healthChanged() });
    this.#reporter = new NodeReporter(options, this.#network.problem, {
      ...shared,
      events: { record },
      healthSettled: () => this.#network.settled(),
      onNode: (node) => this.#nodeChanged(node),
      isSilent: () => this.#isSilent(),
    });
    this.#context = {
      ...shared,
      nodeName: name,
      nodeAddress: address,
      paths: new NodePaths(rootDir),
      cluster,
      record,
      node: () => this.node(),
      networkProblem: () => this.#network.problem,
      isSilent: () => this.#isSilent(),
      clusterDnsAddress: () => network?.clusterDnsAddress,
      awaitWithdrawal: async (wait) => network?.awaitWithdrawal(wait),
    };
    this.#leftovers = new Leftovers(this.#context);
    this.#pods = new PodSet(this.#context, this.#leftovers);
    this.#mirrors = new Mirrors(this.#context, this.#pods);
  }

  /** Resolves once the agent is at work, which needs no API server. The Node is registered in the background. */
  async start(): Promise<void> {
    const { cluster, paths, runtime, signal } = this.#context;
    const { staticPodDir } = this.#options;
    await prepareRoot(paths, runtime.features);
    runtime.onChange((report) => {
      this.#leftovers.update(report);
      this.#pods.get(podUidOf(report))?.observe(report);
    });
    runtime.onHealthChange?.((problem) => {
      this.#runtimeProblem = problem;
      this.#healthChanged();
    });
    await this.#leftovers.load();
    // A node that knows its range can register as Ready, which saves a write and a wait.
    this.#network.observe(this.node());
    if (staticPodDir !== undefined) {
      const { watchStaticPods } = await import("./sources/static-pods.ts");
      await watchStaticPods(staticPodDir, this.#context, (pods) => this.#mirrors.setStaticPods(pods));
    }
    cluster.watchNode((node) => this.#reporter.observe(node), signal);
    this.#pods.track(this.#reporter.run());
  }

  /** Admission goes by the Node's labels and capacity, so the API's pods are taken on only once those are known. */
  #nodeChanged(node: Node): void {
    this.#network.observe(node);
    this.#takingPods ??= this.#takePods();
    this.#discardVolumes(node);
    this.#pods.retryResizes();
    if (this.#wasSilent && !this.#isSilent()) this.#wakePods();
    this.#wasSilent = this.#isSilent();
  }

  async #takePods(): Promise<void> {
    const { cluster, log, signal } = this.#context;
    await cluster.watchPods((current, previous) => {
      const pod = current ?? previous;
      if (pod && isMirror(pod)) this.#mirrors.observe(keyOf(pod), current);
      else if (current) this.#pods.put(current);
      else this.#pods.drop(previous?.metadata.uid ?? "");
    }, signal);
    if (signal.aborted) return;
    this.#mirrors.begin();
    await this.#pods.untilReported();
    if (signal.aborted) return;
    this.#hasPods = true;
    this.#checkReady();
    try {
      await this.#leftovers.sweep((uid) => this.#pods.get(uid) !== undefined);
    } catch (error) {
      log.warn("cannot clear away pods that are gone", { error: messageOf(error) });
    }
  }

  #healthChanged(): void {
    this.#reporter.setCondition(readyCondition(this.#runtimeProblem ?? this.#network.problem));
    this.#wakePods();
    this.#checkReady();
  }

  /** Resolves true once the node is registered, has reported on its pods and has its network, or false after the time-out. */
  untilReady(timeoutMs: number): Promise<boolean> {
    return new Promise((resolve) => {
      const cancel = this.#context.clock.after(timeoutMs, () => resolve(false));
      this.#onReady = () => {
        cancel();
        resolve(true);
      };
      this.#checkReady();
    });
  }

  #checkReady(): void {
    if (this.#hasPods && (this.#runtimeProblem ?? this.#network.problem) === undefined) this.#onReady?.();
  }

  #discardVolumes(node: Node): void {
    if (this.#isDiscarding || discardedVolumes(node).length === 0) return;
    this.#isDiscarding = true;
    const removal = removeDiscardedVolumes(this.#context).then(() => {
      this.#isDiscarding = false;
    });
    this.#pods.track(removal);
  }

  #wakePods(): void {
    for (const worker of this.#pods.list()) worker.wake();
  }

  #isSilent(): boolean {
    return this.runtime.script !== undefined && this.node().metadata.annotations?.[DOWN_ANNOTATION] === "true";
  }

  /** With `keepPods`, containers go on running for the next agent to adopt. The runtime is closed either way. */
  async stop({ keepPods }: { readonly keepPods: boolean }): Promise<void> {
    const { paths, runtime } = this.#context;
    const stopsPods = !keepPods && runtime.features.executes;
    this.#lifetime.abort();
    try {
      await Promise.all([this.#pods.close(), this.#network.stopped(), this.#takingPods]);
      if (stopsPods) await stopAndRemove(this.#context, await runtime.list(), SHUTDOWN_GRACE_SECONDS);
    } finally {
      await runtime.close();
      await this.#options.network?.stop({ keepPods });
    }
    if (stopsPods && runtime.features.isolates) await releaseRoot(paths);
  }

  node(): Node {
    return this.#reporter.node;
  }

  pods(): PodView[] {
    return this.#pods.list().map(viewOf);
  }

  findPod(ref: ObjectRef): PodView | undefined {
    const worker = this.#pods.list().findLast(({ state }) => keyOf(state.pod) === keyOfRef(ref));
    return worker && viewOf(worker);
  }

  async evict(uid: string, message: string, graceSeconds: number): Promise<void> {
    const worker = this.#pods.get(uid);
    if (worker === undefined) return;
    note(worker, "Warning", "Evicted", message);
    worker.fail({ reason: "Evicted", message, graceSeconds, disruption: message });
    await this.#pods.untilReleased(worker);
  }

  addAdmitter(admit: (pod: Pod) => Rejection | undefined): void {
    this.#pods.admitters.push(admit);
  }

  setCondition(condition: ReportedCondition): void {
    this.#reporter.setCondition(condition);
  }

  setImages(images: readonly ContainerImage[]): void {
    this.#reporter.setImages(images);
  }
}

function viewOf(worker: PodWorker): PodView {
  const { context, state, subject } = worker;
  return {
    pod: { ...subject, status: worker.status() },
    uid: uidOf(state),
    sandbox: state.sandbox,
    containers: state.slots.flatMap(({ current, previous }) => [current ?? [], previous ?? []].flat()),
    directory: context.paths.pod(uidOf(state)),
    logDirectory: context.paths.podLogs(state.pod),
  };
}

import { join, resolve } from "node:path";
import { type Node, Nodes, Pods } from "../api/types/core-v1.ts";
import { administrator, nodeUser } from "../apiserver/identity.ts";
import type { PartFactory } from "../apiserver/part.ts";
import { byNode } from "../controllers/pods/indexes.ts";
import type { Environment } from "../environment/environment.ts";
import { UserError } from "../environment/errors.ts";
import { childLifetime } from "../environment/lifetime.ts";
import type { NodeAgent } from "../node/agent.ts";
import type { HousekeepingOptions } from "../node/housekeeping/settings.ts";
import { SharedSources } from "../node/sources/shared-source.ts";
import type { Credentials } from "../pki/credentials.ts";
import { findCondition } from "../rules/conditions.ts";
import { type NodeName, parseNodeName } from "../rules/node-name.ts";
import type { ControlPlane } from "./control-plane.ts";
import { createAgent } from "./create-agent.ts";
import type { AddressPlan } from "./node-addresses.ts";
import { checkRuntime, type RuntimeKind } from "./node-runtimes.ts";
import { checkHousekeeping, createNodeServices, type NodeServices } from "./node-services.ts";
import { Teardown } from "./teardown.ts";

export type NodeOptions = HousekeepingOptions & {
  readonly count: number;
  /** Where servers share a store, the index of this one's first node. Otherwise 0, which is `node-1`. */
  readonly firstIndex?: number;
  readonly runtime: RuntimeKind;
  readonly dataDir: string;
  readonly sandboxImage?: string;
  readonly criEndpoint?: string;
  readonly keepPods?: boolean;
  /** The images that simulated nodes cannot pull. It may change while they run. */
  readonly failingImages?: ReadonlySet<string>;
  /** Its pods run on the first node. */
  readonly staticPodDir?: string;
  /** Tells apart the simulated clusters of one process, which count from 0. */
  readonly ordinal?: number;
  /** Set it to false where no controller will lift the `not-ready` taint of a new node. */
  readonly awaitUntainted?: boolean;
};

export type RunningNodes = { stop(): Promise<void> };

export type PreparedNodes = {
  readonly serverParts: PartFactory[];
  /** Resolves once every node is Ready and can be scheduled to. */
  start(controlPlane: ControlPlane): Promise<RunningNodes>;
};

type Setting = {
  readonly options: NodeOptions;
  readonly controlPlane: ControlPlane;
  readonly addresses: AddressPlan;
  readonly services: NodeServices;
  readonly sources: SharedSources;
  /** Takes the step that stops a node, as soon as there is something to stop. */
  onStop(step: () => Promise<void>): void;
};

const STARTED_AT_ONCE = 64;
const READY_TIMEOUT_MS = 120_000;
/** Beyond this, Events such as `Started` would take more memory than the pods that they are about. */
const MOST_NODES_WITH_NORMAL_EVENTS = 100;
const UNREADY_TAINTS = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

/** Throws a UserError, before anything is stored, if these nodes cannot run here. */
export function checkNodes(options: NodeOptions): Promise<void> {
  checkHousekeeping(options);
  return checkRuntime(options.runtime, options.count, options.criEndpoint);
}

/** Settles what the API server must know about the nodes before it starts. */
export async function prepareNodes(
  options: NodeOptions,
  environment: Environment,
  credentials: Credentials,
  addresses: AddressPlan,
): Promise<PreparedNodes> {
  const services = createNodeServices(options, environment, credentials);
  return {
    serverParts: services.serverParts,
    start(controlPlane) {
      const teardown = new Teardown();
      const stops: (() => Promise<void>)[] = [];
      const { informers, signal } = controlPlane;
      const sources = new SharedSources(informers, informers.of(Pods).index(byNode), signal);
      teardown.add(() => allOf(stops.map((stop) => stop())));
      return teardown.guarding(async () => {
        await startNodes({ options, controlPlane, addresses, services, sources, onStop: (step) => stops.push(step) });
        return { stop: () => teardown.run() };
      });
    },
  };
}

/** Like `Promise.all`, but waits for the rest before it reports a failure. */
async function allOf(work: readonly Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(work)) if (result.status === "rejected") throw result.reason;
}

async function startNodes(setting: Setting): Promise<void> {
  const { informers } = setting.controlPlane;
  await Promise.all([informers.of(Pods).synced, informers.of(Nodes).synced]);
  const { count, firstIndex = 0 } = setting.options;
  const indexes = Array.from({ length: count }, (_, offset) => firstIndex + offset);
  for (let first = 0; first < indexes.length; first += STARTED_AT_ONCE) {
    await allOf(indexes.slice(first, first + STARTED_AT_ONCE).map((index) => startNode(index, setting)));
  }
}

async function startNode(index: number, setting: Setting): Promise<void> {
  const { options, controlPlane, addresses, services, sources } = setting;
  const { clock, random, log, informers } = controlPlane;
  const { sandboxImage, criEndpoint, keepPods = false, firstIndex = 0 } = options;
  const name = parseNodeName(`node-${index + 1}`);
  const rootDir = resolve(join(options.dataDir, "nodes", name));
  const place = await addresses.placeOf({ index, name, rootDir }, controlPlane);
  await forgetIfMoved(name, place.podCidr, controlPlane);

  const agent = await createAgent({
    clock,
    random,
    log,
    name,
    rootDir,
    sandboxImage,
    criEndpoint,
    ...place,
    runtime: options.runtime,
    failingImages: options.failingImages,
    knownPods: informers.of(Pods).index(byNode).get(name),
    client: controlPlane.clientFor(nodeUser(name), "kubelet"),
    cluster: sources.forNode(name),
    staticPodDir: index === firstIndex ? options.staticPodDir : undefined,
    isQuiet: options.count > MOST_NODES_WITH_NORMAL_EVENTS,
  });
  const lifetime = childLifetime();
  let serving: Promise<void> | undefined;
  setting.onStop(async () => {
    lifetime.abort();
    await Promise.all([serving, agent.stop({ keepPods })]);
  });
  await agent.start();
  serving = services.attach(agent, lifetime.signal);
  await awaitUsable(agent, setting);
}

/** A Node's range cannot be changed, so one of this name that has another is registered afresh. */
async function forgetIfMoved(name: NodeName, podCidr: string, controlPlane: ControlPlane): Promise<void> {
  const before = controlPlane.informers.of(Nodes).get(name)?.spec.podCIDR;
  if (before === undefined || before === podCidr) return;
  await controlPlane.clientFor(administrator("system:flotilla"), "flotilla").delete(Nodes, { name });
}

async function awaitUsable(agent: NodeAgent, { options, controlPlane }: Setting): Promise<void> {
  const nodes = controlPlane.informers.of(Nodes);
  const obstacleOf = (node: Node | undefined): string | undefined => {
    const ready = findCondition(node?.status?.conditions, "Ready");
    if (ready?.status !== "True") return ready?.message ?? "it has not registered";
    const taint = node?.spec.taints?.find(({ key }) => UNREADY_TAINTS.includes(key));
    return taint && options.awaitUntainted !== false ? `it still has the taint ${taint.key}` : undefined;
  };
  // A Node that an earlier run left Ready proves nothing, so the agent is asked first.
  const isReady = await agent.untilReady(READY_TIMEOUT_MS);
  if (isReady && (await nodes.until(() => !obstacleOf(nodes.get(agent.name)), READY_TIMEOUT_MS))) return;
  const obstacle = obstacleOf(nodes.get(agent.name));
  throw new UserError(`The node ${agent.name} did not become ready: ${obstacle}. See --log-level debug for more.`);
}

import type { Pod } from "../api/types/core-v1.ts";
import { type AgentOptions, NodeAgent } from "../node/agent.ts";
import { inspectMachine, SIMULATED_MACHINE } from "../node/registration/machine.ts";
import type { Runtime } from "../node/runtimes/runtime.ts";
import { type RuntimeKind, startRuntime } from "./node-runtimes.ts";

export type AgentDescription = Omit<AgentOptions<Runtime>, "runtime" | "machine"> & {
  readonly runtime: RuntimeKind;
  readonly sandboxImage?: string;
  readonly criEndpoint?: string;
  readonly failingImages?: ReadonlySet<string>;
  /** The pods that the API has on the node already, which a simulated runtime carries on with. */
  readonly knownPods?: readonly Pod[];
};

/** Starts a runtime and gives it an agent. Call `start` next, and `stop` in the end even if `start` fails. */
export async function createAgent(description: AgentDescription): Promise<NodeAgent> {
  const { knownPods = [], sandboxImage, criEndpoint, ...options } = description;
  const { clock, random, log, rootDir, name: nodeName, address: nodeAddress } = options;
  const machine = options.runtime === "simulated" ? SIMULATED_MACHINE : await inspectMachine(rootDir);
  const context = { clock, random, log, rootDir, nodeName, nodeAddress, sandboxImage, criEndpoint };
  return new NodeAgent({
    ...options,
    machine,
    runtime: await startRuntime(options.runtime, context, knownPods, options.failingImages),
  });
}

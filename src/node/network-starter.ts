import type { Node } from "../api/types/core-v1.ts";
import { sleep } from "../environment/clock.ts";
import type { Environment } from "../environment/environment.ts";
import { messageOf } from "../environment/errors.ts";
import type { NodeNetwork } from "./node-network.ts";
import type { Runtime } from "./runtimes/runtime.ts";

type Options = Environment & {
  readonly runtime: Runtime;
  readonly network: NodeNetwork | undefined;
  readonly signal: AbortSignal;
  onChange(): void;
};

const RETRY_MS = 2000;

/** Brings the pod network up once the Node has a range, and keeps trying until it is. */
export class NetworkStarter {
  /** Why pods that need the network cannot start yet. */
  problem: string | undefined = "network is not ready: the node has no pod CIDR";
  readonly #options: Options;
  #attempts: Promise<void> | undefined;

  constructor(options: Options) {
    this.#options = options;
  }

  observe(node: Node): void {
    if (node.spec.podCIDR) this.#attempts ??= this.#start(node, node.spec.podCIDR);
  }

  /** Resolves when no attempt is in hand. Abort the signal first. */
  async stopped(): Promise<void> {
    await this.#attempts;
  }

  async #start(node: Node, podCidr: string): Promise<void> {
    const { clock, log, network, runtime, signal, onChange } = this.#options;
    while (!signal.aborted) {
      try {
        await network?.start(node, podCidr);
        await runtime.setPodCidr(podCidr);
        this.problem = undefined;
        return onChange();
      } catch (error) {
        const problem = `network is not ready: ${messageOf(error)}`;
        if (problem !== this.problem && !signal.aborted) log.warn(problem);
        this.problem = problem;
        onChange();
        await sleep(clock, RETRY_MS, signal);
      }
    }
  }
}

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
  #firstAttempt: Promise<void> | undefined;
  #attempts: Promise<void> | undefined;

  constructor(options: Options) {
    this.#options = options;
  }

  observe(node: Node): void {
    const { podCIDR } = node.spec;
    if (!podCIDR || this.#firstAttempt) return;
    this.problem = "network is not ready: it is being set up";
    this.#firstAttempt = this.#attempt(node, podCIDR);
    this.#attempts = this.#firstAttempt.then(() => this.#retry(node, podCIDR));
  }

  /** Resolves when `problem` is a finding, and no longer just the state that every start begins in. */
  async settled(): Promise<void> {
    await this.#firstAttempt;
  }

  /** Resolves when no attempt is in hand. Abort the signal first. */
  async stopped(): Promise<void> {
    await this.#attempts;
  }

  async #retry(node: Node, podCidr: string): Promise<void> {
    const { clock, signal } = this.#options;
    while (this.problem !== undefined && !signal.aborted) {
      await sleep(clock, RETRY_MS, signal);
      if (!signal.aborted) await this.#attempt(node, podCidr);
    }
  }

  async #attempt(node: Node, podCidr: string): Promise<void> {
    const { log, network, runtime, signal, onChange } = this.#options;
    try {
      await network?.start(node, podCidr);
      await runtime.setPodCidr(podCidr);
      this.problem = undefined;
    } catch (error) {
      const problem = `network is not ready: ${messageOf(error)}`;
      if (problem !== this.problem && !signal.aborted) log.warn(problem);
      this.problem = problem;
    }
    onChange();
  }
}

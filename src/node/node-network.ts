import type { Node } from "../api/types/core-v1.ts";
import type { WithdrawalWait } from "./network/withdrawal.ts";

/** The pod network and Services of one node, as its agent sees them. */
export interface NodeNetwork {
  /** The name server of pods whose DNS policy is `ClusterFirst`. Without one, they get the host's. */
  readonly clusterDnsAddress: string | undefined;
  /**
   * Called once the Node has a pod CIDR, and again after a failure. When it resolves, the network is ready:
   * pods that need it start, and the Node becomes Ready.
   */
  start(node: Node, podCidr: string): Promise<void>;
  /** Resolves once Services no longer send new connections to a pod that is being deleted. */
  awaitWithdrawal(wait: WithdrawalWait): Promise<void>;
  /** Called after the pods have stopped, or with `keepPods`, in which case their network must go on working. */
  stop(how: { readonly keepPods: boolean }): Promise<void>;
}

import type { Node, Pod } from "../../api/types/core-v1.ts";
import type { Client } from "../../client/client.ts";
import type { Environment } from "../../environment/environment.ts";
import type { EventNote } from "../../reconcile/events.ts";
import type { NodeName } from "../../rules/node-name.ts";
import type { WithdrawalWait } from "../network/withdrawal.ts";
import type { NodePaths } from "../paths.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import type { ClusterSource } from "../sources/cluster-source.ts";

/** What the pods of one node share. */
export type PodContext = Environment & {
  readonly nodeName: NodeName;
  readonly nodeAddress: string;
  readonly paths: NodePaths;
  readonly runtime: Runtime;
  readonly client: Client;
  readonly cluster: ClusterSource;
  readonly signal: AbortSignal;
  node(): Node;
  /** Why pods that need the network cannot start yet. */
  networkProblem(): string | undefined;
  /** Whether a simulated node is acting out being cut off. */
  isSilent(): boolean;
  clusterDnsAddress(): string | undefined;
  awaitWithdrawal(wait: WithdrawalWait): Promise<void>;
  record(pod: Pod, note: EventNote): void;
};

import type { Cluster } from "../../api/fleet/cluster.ts";
import type { OverridePolicy } from "../../api/fleet/policy.ts";
import type { RolloutPolicy, StagedRollout } from "../../api/fleet/rollout.ts";
import type { Binding, Work } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import type { Client } from "../../client/client.ts";

export type ObservedRollout = {
  readonly template: KubeObject;
  readonly binding: Binding;
  readonly policy: RolloutPolicy | undefined;
  readonly rollout: StagedRollout | undefined;
  /** The binding's Works that are not being deleted, by member. */
  readonly works: ReadonlyMap<string, Work>;
  readonly overrides: readonly OverridePolicy[];
  /** When the hub started or last woke from a stall. It saw nothing before, so no wait counts from earlier. */
  readonly watchingSinceMs: number;
  clusterNamed(name: string): Cluster | undefined;
  /** The pods of the template's namespace that crash-loop or cannot pull an image. */
  failingPods(cluster: string): readonly Pod[];
  memberClient(cluster: string): Client | undefined;
  /** Probes the member now. */
  answers(cluster: string): Promise<boolean>;
  /** Members that have just failed such a probe, though they may still be marked Ready. */
  readonly silent?: readonly string[];
};

export type Governed = ObservedRollout & { readonly policy: RolloutPolicy; readonly rollout: StagedRollout };

/** Whether a member is to keep its copy. One that is handing its replicas over is given no change. */
export function isStaying({ spec }: Binding, cluster: string): boolean {
  const users = spec.requiredBy?.flatMap(({ clusters = [] }) => clusters) ?? [];
  return [...(spec.clusters ?? []), ...users].some(({ name }) => name === cluster);
}

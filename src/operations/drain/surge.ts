/** Adding replicas to a workload for the length of a drain, and taking them away again. */

import { isConflict } from "../../api/errors.ts";
import { stringifyJson } from "../../api/json.ts";
import { Nodes } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { sleep } from "../../environment/clock.ts";
import { backoffMs } from "../../reconcile/backoff.ts";
import { extraOf, type Surge, surgeRecordOf } from "../../rules/drain-surge.ts";
import { DRAIN_ID, DRAIN_SURGE } from "../../rules/guards.ts";
import { isPodReady } from "../../rules/pod-status.ts";
import { replicasOf } from "../../rules/rollout.ts";
import { titleOf } from "../target.ts";
import { holdAutoscalers } from "./autoscalers.ts";
import { announce, type DrainRun } from "./run.ts";
import type { Owner, Scalable } from "./view.ts";

const WRITE_ATTEMPTS = 12;
const FIRST_RETRY_MS = 10;
const LONGEST_RETRY_MS = 1000;

/** A workload's count, split into its user's share and that of other nodes' drains. */
type Shares = { readonly workload: Scalable; readonly base: number; readonly others: readonly Surge[] };

export function isMarkedBy({ id }: DrainRun, workload: Scalable): boolean {
  return surgeRecordOf(workload).surges.some(({ drain }) => drain === id);
}

/** This drain's surge, unless someone has since set a count of their own. */
export function surgeInForce({ id }: DrainRun, workload: Scalable): Surge | undefined {
  const { replicas, surges } = surgeRecordOf(workload);
  return replicas === replicasOf(workload) ? surges.find(({ drain }) => drain === id) : undefined;
}

/** Adds one replica for each of these pods, unless an earlier run has. Resolves with the workload as it then is. */
export function startSurge(run: DrainRun, owner: Owner, pods: readonly string[]): Promise<Scalable | undefined> {
  const { client } = run.operation;
  return withShares(run, owner, async ({ workload, base, others }) => {
    const earlier = surgeInForce(run, workload);
    const unmatched = pods.filter((pod) => !earlier?.pods.includes(pod));
    let surged = workload;
    // A workload that has been scaled to nothing wants no replacements.
    if (unmatched.length > 0 && base > 0) {
      const ready = run.view.activePodsOf(workload).filter(isPodReady);
      const shortfall = earlier?.shortfall ?? Math.max(base - ready.length, 0);
      const surge = { node: run.node, drain: run.id, pods, shortfall };
      surged = await write(run, owner, { workload, base, others }, [surge]);
      const change = `Scaled ${titleOf(workload)} from ${replicasOf(workload)} to ${replicasOf(surged)}`;
      const message = `${change}, to replace ${pods.join(", ")} before leaving ${run.node}`;
      await announce(run, workload, "DrainSurge", message);
    }
    await holdAutoscalers(client, surged, replicasOf(surged));
    return surged;
  });
}

/** The autoscalers go first: the workload's record is how a later run finds them. */
export async function endSurge(run: DrainRun, owner: Owner): Promise<void> {
  const { client } = run.operation;
  const remains = await withShares(run, owner, async (shares) => {
    const { workload, base, others } = shares;
    if (!isMarkedBy(run, workload)) return workload;
    await holdAutoscalers(client, workload, others.length > 0 ? base + extraOf(others) : 0);
    const restored = await write(run, owner, shares, []);
    await announce(
      run,
      workload,
      "DrainSurgeEnded",
      `Left ${titleOf(workload)} with spec.replicas ${replicasOf(restored)}`,
    );
    return restored;
  });
  if (remains === undefined) await holdAutoscalers(client, owner.object, 0);
}

function write(
  run: DrainRun,
  { type }: Owner,
  { workload, base, others }: Shares,
  ours: readonly Surge[],
): Promise<Scalable> {
  const surges = [...others, ...ours];
  const replicas = base + extraOf(surges);
  const { resourceVersion } = workload.metadata;
  const record = surges.length > 0 ? stringifyJson({ replicas, surges }) : null;
  const body = { metadata: { resourceVersion, annotations: { [DRAIN_SURGE]: record } }, spec: { replicas } };
  return run.operation.client.patch(type, workload.metadata, { type: "merge", body });
}

/** Reads the workload afresh for each attempt at the work. Resolves with undefined if it has been deleted. */
async function withShares(
  run: DrainRun,
  owner: Owner,
  work: (shares: Shares) => Promise<Scalable>,
): Promise<Scalable | undefined> {
  const { client, clock, signal } = run.operation;
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    const workload = await client.find(owner.type, owner.object.metadata);
    if (workload?.metadata.uid !== owner.object.metadata.uid) return undefined;
    try {
      return await work(await sharesOf(run, workload));
    } catch (error) {
      if (!isConflict(error) || attempt === WRITE_ATTEMPTS) throw error;
      if (attempt > 1) await sleep(clock, backoffMs(attempt - 1, FIRST_RETRY_MS, LONGEST_RETRY_MS), signal);
    }
  }
}

async function sharesOf(run: DrainRun, workload: Scalable): Promise<Shares> {
  const record = surgeRecordOf(workload);
  const surges: Surge[] = [];
  for (const surge of record.replicas === replicasOf(workload) ? record.surges : []) {
    const node = await run.operation.client.find(Nodes, { name: surge.node });
    // Kubernetes copies annotations to ReplicaSets, and an undo can bring back the record of a drain that is over.
    if (own(node?.metadata.annotations, DRAIN_ID) === surge.drain) surges.push(surge);
  }
  const others = surges.filter(({ drain }) => drain !== run.id);
  return { workload, base: Math.max(replicasOf(workload) - extraOf(surges), 0), others };
}

import type { Pod } from "../../api/types/core-v1.ts";
import { type Endpoint, type EndpointSlice, EndpointSlices } from "../../api/types/discovery-v1.ts";
import { type Clock, sleep } from "../../environment/clock.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import type { Informers } from "../../reconcile/informers.ts";

/** For this node and the others to act on the slices, and for connections on their way to arrive. */
const PROPAGATION_MS = 1000;
/** That time is counted in steps, so that a stall, in which no connection moves on, uses up only one of them. */
const STEP_MS = 100;

const byPodUid: Indexer<EndpointSlice> = ({ endpoints }) =>
  (endpoints ?? []).flatMap(({ targetRef }) => targetRef?.uid ?? []);

export type WithdrawalWait = { readonly pod: Pod; readonly limitMs: number; readonly signal: AbortSignal };

/**
 * Resolves once Services have stopped sending new connections to a pod that is being deleted, or after `limitMs`.
 * Kubernetes signals the pod at the same moment as it updates the endpoints, so one that stops accepting at once
 * refuses some requests. A pod that serves no Service does not wait.
 */
export async function awaitWithdrawal(
  { informers, clock }: { readonly informers: Informers; readonly clock: Clock },
  { pod, limitMs, signal }: WithdrawalWait,
): Promise<void> {
  const { uid } = pod.metadata;
  const slices = informers.of(EndpointSlices);
  const endpoints = (): Endpoint[] =>
    slices
      .index(byPodUid)
      .get(uid)
      .flatMap((slice) => slice.endpoints?.filter(({ targetRef }) => targetRef?.uid === uid) ?? []);
  if (endpoints().every(({ conditions }) => conditions?.serving === false)) return;
  const untilMs = clock.nowMs() + limitMs;
  await slices.until(() => signal.aborted || endpoints().every(({ conditions }) => conditions?.terminating), limitMs);
  for (let waitedMs = 0; waitedMs < PROPAGATION_MS && clock.nowMs() < untilMs; waitedMs += STEP_MS) {
    await sleep(clock, Math.min(STEP_MS, untilMs - clock.nowMs()), signal);
  }
}

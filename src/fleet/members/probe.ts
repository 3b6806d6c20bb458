import type { Client } from "../../client/client.ts";
import { readText } from "../../client/wire.ts";
import { type Clock, sleep } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { childLifetime } from "../../environment/lifetime.ts";

export type Probe = {
  readonly reason: "ClusterReady" | "ClusterNotReady" | "ClusterNotReachable";
  readonly message: string;
};

const PROBE_TIMEOUT_MS = 5000;

/** Rejects after the time-out, whether or not the work heeds its signal. */
export async function withTimeout<T>(
  { clock, signal }: { readonly clock: Clock; readonly signal: AbortSignal },
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const lifetime = childLifetime(signal);
  const late = sleep(clock, timeoutMs, lifetime.signal).then(() => {
    throw new Error(`no answer in ${timeoutMs / 1000} s`);
  });
  try {
    return await Promise.race([work(lifetime.signal), late]);
  } finally {
    lifetime.abort();
  }
}

export async function probe(
  member: Client,
  context: { readonly clock: Clock; readonly signal: AbortSignal },
): Promise<Probe> {
  try {
    const status = await withTimeout(context, PROBE_TIMEOUT_MS, async (signal) => {
      const response = await member.raw({ method: "GET", path: "/readyz", signal });
      await readText(response);
      return response.status;
    });
    if (status === 200) return { reason: "ClusterReady", message: "cluster is healthy and ready to accept workloads" };
    return { reason: "ClusterNotReady", message: `cluster is reachable, but /readyz answers ${status}` };
  } catch (error) {
    return { reason: "ClusterNotReachable", message: `cluster is not reachable: ${messageOf(error)}` };
  }
}

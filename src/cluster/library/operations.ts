/** The operating commands as functions. They work through any client, and keep the time of its cluster. */
import type { Client } from "../../client/client.ts";
import type * as Rolling from "../../operations/rolling-update/request.ts";
import type { RollingUpdateResult } from "../../operations/rolling-update/rolling-update.ts";
import type * as Scaling from "../../operations/scale.ts";
import type * as Validating from "../../operations/validate/validate.ts";
import type { ValidateResult } from "../../operations/validate/verdict.ts";
import type * as Waiting from "../../operations/wait/wait.ts";
import type * as Asking from "../../operations/why/why.ts";
import { clockOf, type Duration, millisecondsOf } from "./time.ts";

type Timeout = {
  /** The default is five minutes, or one for `validate`. 0 sets no limit. */
  readonly timeout?: Duration;
};
type Settle = {
  /** How long each pod must have been ready and running. A restart starts it again. */
  readonly settle?: Duration;
};
type Public<Options> = Omit<Options, "clock" | "settleMs" | "timeoutMs">;

export type ScaleOptions = Public<Scaling.ScaleOptions> & Timeout & Settle;
export type WaitOptions = Public<Waiting.WaitOptions> & Timeout & Settle;
export type RollingUpdateOptions = Public<Rolling.RollingUpdateOptions> & Timeout & Settle;
export type WhyOptions = Public<Asking.WhyOptions>;
export type ValidateOptions = Public<Validating.ValidateOptions> & Timeout;

function timesOf({ settle, timeout }: Timeout & Settle): { settleMs?: number; timeoutMs?: number } {
  return {
    settleMs: settle === undefined ? undefined : millisecondsOf(settle),
    timeoutMs: timeout === undefined ? undefined : millisecondsOf(timeout),
  };
}

/** Loading is tracked, so that a `clock.advance` straight after the call does not run ahead of the operation. */
function load<Logic>(client: Client, loading: Promise<Logic>): Promise<Logic> {
  return clockOf(client).track(loading);
}

/** Sets the replica count of anything that has a scale subresource. */
export async function scale(client: Client, options: ScaleOptions): Promise<Scaling.ScaleResult> {
  const logic = await load(client, import("../../operations/scale.ts"));
  return logic.scale(client, { ...options, ...timesOf(options), clock: clockOf(client) });
}

/** Waits until a workload is rolled out and its pods are ready, a pod is ready, or a Job is complete. */
export async function wait(client: Client, options: WaitOptions): Promise<Waiting.WaitResult> {
  const logic = await load(client, import("../../operations/wait/wait.ts"));
  return logic.wait(client, { ...options, ...timesOf(options), clock: clockOf(client) });
}

/** Replaces one ReplicationController by another. Calling it again resumes an update that was interrupted. */
export async function rollingUpdate(client: Client, options: RollingUpdateOptions): Promise<RollingUpdateResult> {
  const logic = await load(client, import("../../operations/rolling-update/rolling-update.ts"));
  return logic.rollingUpdate(client, { ...options, ...timesOf(options), clock: clockOf(client) });
}

/** Says in plain words why a pod is pending or a rollout is stuck. */
export async function why(client: Client, options: WhyOptions): Promise<Asking.WhyResult> {
  const logic = await load(client, import("../../operations/why/why.ts"));
  return logic.why(client, { ...options, clock: clockOf(client) });
}

/** Checks a cluster, or every member of a hub. A broken cluster is a result, not an error. Its time is real. */
export async function validate(client: Client, options: ValidateOptions = {}): Promise<ValidateResult> {
  return (await import("../../operations/validate/validate.ts")).validate(client, { ...options, ...timesOf(options) });
}

import { isConflict } from "../api/errors.ts";
import { type Scale, Scales } from "../api/types/autoscaling-v1.ts";
import type { Client } from "../client/client.ts";
import { sleep } from "../environment/clock.ts";
import { UserError } from "../environment/errors.ts";
import { backoffMs } from "../reconcile/backoff.ts";
import { Operation } from "./operation.ts";
import type { OperationOptions, WaitingOptions } from "./options.ts";
import { readScale, resolveTarget, type Target } from "./target.ts";
import { waitForTarget } from "./wait/wait.ts";

export type ScaleOptions = OperationOptions &
  WaitingOptions & {
    /** `KIND/NAME`, of any kind that has a scale subresource. */
    readonly target: string;
    readonly replicas: number;
    /** Fails unless this is the present count. */
    readonly currentReplicas?: number;
    /** Fails unless this is the object's present version. */
    readonly resourceVersion?: string;
    /** Resolves only when that many pods are ready. `settleMs` and `timeoutMs` imply it. */
    readonly wait?: boolean;
    readonly dryRun?: boolean;
  };

export type ScaleResult = { readonly target: string; readonly previousReplicas: number; readonly replicas: number };

const MOST_REPLICAS = 2 ** 31 - 1;
const WRITE_ATTEMPTS = 10;
const FIRST_RETRY_MS = 10;
const LONGEST_RETRY_MS = 1000;

export async function scale(client: Client, options: ScaleOptions): Promise<ScaleResult> {
  const { replicas, dryRun, settleMs, timeoutMs, wait = (settleMs ?? timeoutMs) !== undefined } = options;
  if (!Number.isInteger(replicas) || replicas < 0 || replicas > MOST_REPLICAS) {
    throw new UserError(`Cannot scale to ${replicas}: the count must be a whole number from 0 to ${MOST_REPLICAS}.`);
  }
  const target = await resolveTarget(client, options.target, options.namespace);
  const previousReplicas = await Operation.run(client, options, (operation) => resize(operation, target, options));
  if (wait && !dryRun) await waitForTarget(client, target, { ...options, scaledTo: replicas });
  return { target: target.title, previousReplicas, replicas };
}

/** Returns the count before. The write names the version that was checked, so the preconditions hold when it lands. */
async function resize({ client, clock, signal }: Operation, target: Target, options: ScaleOptions): Promise<number> {
  const { replicas, dryRun } = options;
  for (let attempt = 1; ; attempt++) {
    const current = await readScale(client, target);
    checkPreconditions(target, current, options);
    signal.throwIfAborted();
    try {
      const body = { ...current, spec: { replicas } };
      const call = { verb: "update", subresource: "scale", body, options: { dryRun } } as const;
      await client.subresource(target.type, target.ref, Scales, call);
      return current.spec.replicas ?? 0;
    } catch (error) {
      if (!isConflict(error) || attempt === WRITE_ATTEMPTS) throw error;
      if (attempt > 1) await sleep(clock, backoffMs(attempt - 1, FIRST_RETRY_MS, LONGEST_RETRY_MS), signal);
    }
  }
}

function checkPreconditions({ title }: Target, { metadata, spec }: Scale, options: ScaleOptions): void {
  const preconditions = [
    { what: "replica count", expected: options.currentReplicas, actual: spec.replicas ?? 0 },
    { what: "resource version", expected: options.resourceVersion, actual: metadata.resourceVersion },
  ];
  for (const { what, expected, actual } of preconditions) {
    if (expected === undefined || expected === actual) continue;
    throw new UserError(`Did not scale ${title}: expected its ${what} to be ${expected}, but it is ${actual}.`);
  }
}

import { isBeingDeleted } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import { type Job, Jobs } from "../../api/types/batch-v1.ts";
import { type Action, recheck, remove } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import { finalCondition } from "./outcome.ts";

/** Deletes a finished Job, and its pods, once its time to live has passed. */
export function plan(job: Job, nowMs: number): Action[] {
  const ttlSeconds = job.spec.ttlSecondsAfterFinished;
  const finishedAtMs = parseTimeMs(finalCondition(job)?.lastTransitionTime);
  if (ttlSeconds === undefined || finishedAtMs === undefined || isBeingDeleted(job)) return [];
  const expiresAtMs = finishedAtMs + ttlSeconds * 1000;
  if (nowMs < expiresAtMs) return [recheck(expiresAtMs)];
  // Our cache may lag. If someone has just raised the TTL, this delete must conflict.
  const preconditions = { resourceVersion: job.metadata.resourceVersion };
  return [remove(Jobs, job, { propagationPolicy: "Foreground", preconditions })];
}

export const timeToLiveController = defineController<Job>({
  name: "ttl-after-finished-controller",
  setUp(on) {
    const jobs = on.primary(Jobs);
    return { observe: (key) => jobs.get(key), plan };
  },
});

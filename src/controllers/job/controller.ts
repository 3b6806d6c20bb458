import { controllerOf, isBeingDeleted } from "../../api/object.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { Pods } from "../../api/types/core-v1.ts";
import { BoundedMap } from "../../environment/bounded-map.ts";
import { defineController } from "../../reconcile/controller.ts";
import { isPodActive } from "../../rules/pod-status.ts";
import { combine } from "../combine.ts";
import { watchDependants } from "../workloads/ownership.ts";
import { abandonedPodsController } from "./abandoned-pods.ts";
import { type Observed, plan } from "./plan.ts";
import { isTracked } from "./pods.ts";

const JOBS_REMEMBERED = 10_000;
/** By this many failures the back-off has stopped growing. */
const LOSSES_REMEMBERED = 8;

const jobLoop = defineController<Observed>({
  name: "job-controller",
  setUp(on, { clock, informers, signal }) {
    const jobs = on.primary(Jobs);
    const podsOf = watchDependants(on, Pods, jobs, (job) => job.spec.selector);

    const losses = new BoundedMap<string, readonly number[]>(JOBS_REMEMBERED);
    informers.of(Pods).onChange((current, previous) => {
      const wasJustDeleted = current && previous && isPodActive(previous) && isBeingDeleted(current);
      const uid = wasJustDeleted && isTracked(current) ? controllerOf(current)?.uid : undefined;
      if (uid) losses.set(uid, [...(losses.get(uid) ?? []), clock.nowMs()].slice(-LOSSES_REMEMBERED));
    }, signal);

    return {
      observe(key) {
        const job = jobs.get(key);
        return job && { job, pods: podsOf(job), lostAtMs: losses.get(job.metadata.uid) ?? [] };
      },
      plan,
    };
  },
});

export const jobController = combine({ name: jobLoop.name }, [jobLoop, abandonedPodsController]);

import { keyOfRef } from "../../api/object.ts";
import { CronJobs, Jobs } from "../../api/types/batch-v1.ts";
import { defineController } from "../../reconcile/controller.ts";
import { byController } from "../../reconcile/indexes.ts";
import { type Observed, plan } from "./plan.ts";

export const cronJobController = defineController<Observed>({
  name: "cronjob-controller",
  setUp(on) {
    const cronJobs = on.primary(CronJobs);
    const jobs = on.owned(Jobs, CronJobs);
    return {
      observe(key) {
        const cronJob = cronJobs.get(key);
        if (cronJob === undefined) return undefined;
        const { namespace, uid } = cronJob.metadata;
        return {
          cronJob,
          jobs: jobs.index(byController).get(uid),
          isNameTaken: (name) => jobs.get(keyOfRef({ namespace, name })) !== undefined,
        };
      },
      plan,
    };
  },
});

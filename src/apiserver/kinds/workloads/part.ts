import type { PartFactory } from "../../part.ts";
import { defaultTolerations } from "../../plugins/default-tolerations.ts";
import { guardedTemplates } from "../../plugins/guarded-templates.ts";
import { limitRanger } from "../../plugins/limit-ranger.ts";
import { podSecurity } from "../../plugins/pod-security/plugin.ts";
import { priorityPlugin } from "../../plugins/priority.ts";
import { runtimeClassPlugin } from "../../plugins/runtime-class.ts";
import { serviceAccountPlugin } from "../../plugins/service-account.ts";
import { bindings } from "../pods/binding.ts";
import { pods } from "../pods/pod.ts";
import { autoscalers, autoscalersV1 } from "./autoscalers/autoscalers.ts";
import { daemonSets } from "./daemon-sets.ts";
import { deployments } from "./deployments.ts";
import { disruptionBudgets } from "./disruption-budgets.ts";
import { cronJobs } from "./jobs/cron-jobs.ts";
import { jobs } from "./jobs/jobs.ts";
import { controllerRevisions, podTemplates } from "./records.ts";
import { replicaSets, replicationControllers } from "./replica-sets.ts";
import { statefulSets } from "./stateful-sets.ts";

/** Pods, everything that makes or scales them, and the admission plugins that complete and police them. */
export const workloadsPart: PartFactory = (server) => ({
  resources: [
    pods,
    bindings,
    podTemplates,
    replicationControllers,
    replicaSets,
    deployments,
    statefulSets,
    daemonSets,
    controllerRevisions,
    jobs,
    cronJobs,
    autoscalers,
    autoscalersV1,
    disruptionBudgets,
  ],
  admission: [
    limitRanger,
    serviceAccountPlugin,
    podSecurity,
    priorityPlugin(server),
    defaultTolerations,
    runtimeClassPlugin,
    guardedTemplates(server),
  ],
});

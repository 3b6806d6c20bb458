import { PodTemplates } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { AUTO_ROLLBACK, hasOptedIn, isGuardable } from "../../rules/guards.ts";
import { HOW_TO_RETRY, memoryRefOf, readMemory, rejectionOf } from "../../rules/rollback-memory.ts";
import type { AdmissionPlugin } from "../admission.ts";

/**
 * Keeps a template that was rolled back from being applied again, and lets the rest of the write through.
 * Undoing the write afterwards would be too late: pods would have been stopped for it, and a GitOps tool would
 * answer each rollback with the next apply.
 */
export const rejectedTemplates: AdmissionPlugin = {
  name: "RejectedTemplates",
  resources: ["deployments.apps", "statefulsets.apps", "daemonsets.apps"],
  mutate({ object, previous, subresource, server, warn }) {
    if (subresource || !isGuardable(object) || !isGuardable(previous)) return undefined;
    if (!hasOptedIn(object, AUTO_ROLLBACK) || deepEqual(object.spec.template, previous.spec.template)) return undefined;
    const stored = server.reader.get(PodTemplates, memoryRefOf(previous));
    const rejection = stored && rejectionOf(readMemory(stored), object, object.spec.template);
    if (rejection === undefined) return undefined;
    warn(`spec.template was left as it is: this one was rolled back, because ${rejection.why}. ${HOW_TO_RETRY}`);
    return { ...object, spec: { ...object.spec, template: previous.spec.template } };
  },
};

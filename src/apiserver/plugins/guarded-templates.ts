import { type PodTemplateSpec, PodTemplates } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import {
  AUTO_ROLLBACK,
  configStampOf,
  type Guardable,
  hasOptedIn,
  isGuardable,
  RESTART_ON_CONFIG_CHANGE,
  ROLLBACK_MANAGER,
  withConfigStamp,
} from "../../rules/guards.ts";
import { HOW_TO_RETRY, memoryRefOf, readMemory, rejectionOf } from "../../rules/rollback-memory.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";

/**
 * Keeps a GitOps tool or a hub from undoing a rollback or a restart by applying its manifest again, and lets the rest
 * of its write through. Putting the template right afterwards would be too late: pods would have been stopped for it,
 * and the tool would answer each correction with the next apply.
 */
export const guardedTemplates: AdmissionPlugin = {
  name: "GuardedTemplates",
  resources: ["deployments.apps", "statefulsets.apps", "daemonsets.apps"],
  mutate(admission) {
    const { object, previous, subresource, manager } = admission;
    if (subresource || manager === ROLLBACK_MANAGER || !isGuardable(object) || !isGuardable(previous)) return undefined;
    const template = unlessRejected(keepingStamp(object, previous), object, previous, admission);
    return template === object.spec.template ? undefined : { ...object, spec: { ...object.spec, template } };
  },
};

/** Without its stamp, the template is that of the pods which still run on the old data. */
function keepingStamp(workload: Guardable, previous: Guardable): PodTemplateSpec {
  const { template } = workload.spec;
  const stamp = hasOptedIn(workload, RESTART_ON_CONFIG_CHANGE) ? configStampOf(previous.spec.template) : undefined;
  return stamp === undefined || configStampOf(template) !== undefined ? template : withConfigStamp(template, stamp);
}

function unlessRejected(
  template: PodTemplateSpec,
  workload: Guardable,
  previous: Guardable,
  { server, warn }: Admission,
): PodTemplateSpec {
  if (!hasOptedIn(workload, AUTO_ROLLBACK) || deepEqual(template, previous.spec.template)) return template;
  const stored = server.reader.get(PodTemplates, memoryRefOf(previous));
  const rejection = stored && rejectionOf(readMemory(stored), workload, template);
  if (rejection === undefined) return template;
  warn(`spec.template was left as it is: this one was rolled back, because ${rejection.why}. ${HOW_TO_RETRY}`);
  return previous.spec.template;
}

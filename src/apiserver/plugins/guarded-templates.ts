import { type PodTemplateSpec, PodTemplates } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { EventRecorder } from "../../reconcile/events.ts";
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
import { HOW_TO_RETRY, memoryRefOf, type Rejection, readMemory, rejectionOf } from "../../rules/rollback-memory.ts";
import type { AdmissionPlugin } from "../admission.ts";
import type { ServerContext } from "../context.ts";

/**
 * Keeps a GitOps tool or a hub from undoing a rollback or a restart by applying its manifest again, and lets the rest
 * of its write through. Putting the template right afterwards would be too late: pods would have been stopped for it,
 * and the tool would answer each correction with the next apply.
 */
export function guardedTemplates(server: ServerContext): AdmissionPlugin {
  const events = new EventRecorder(server.client, { component: "auto-rollback-controller" }, server);
  return {
    name: "GuardedTemplates",
    resources: ["deployments.apps", "statefulsets.apps", "daemonsets.apps"],
    mutate({ object, previous, subresource, manager, request, warn }) {
      if (subresource || manager === ROLLBACK_MANAGER || !isGuardable(object) || !isGuardable(previous))
        return undefined;
      const wanted = keepingStamp(object, previous);
      const rejection = rejectionOfChange(wanted, object, previous, server);
      if (rejection) {
        const message = `spec.template was left as it is: this one was rolled back, because ${rejection.why}. ${HOW_TO_RETRY}`;
        warn(message);
        // Nobody reads the warning that a GitOps tool gets.
        if (!request.options.dryRun) events.record(previous, { type: "Warning", reason: "TemplateHeldBack", message });
      }
      const template = rejection ? previous.spec.template : wanted;
      return template === object.spec.template ? undefined : { ...object, spec: { ...object.spec, template } };
    },
  };
}

/** Without its stamp, the template is that of the pods which still run on the old data. */
function keepingStamp(workload: Guardable, previous: Guardable): PodTemplateSpec {
  const { template } = workload.spec;
  const stamp = hasOptedIn(workload, RESTART_ON_CONFIG_CHANGE) ? configStampOf(previous.spec.template) : undefined;
  return stamp === undefined || configStampOf(template) !== undefined ? template : withConfigStamp(template, stamp);
}

function rejectionOfChange(
  template: PodTemplateSpec,
  workload: Guardable,
  previous: Guardable,
  { reader }: ServerContext,
): Rejection | undefined {
  if (!hasOptedIn(workload, AUTO_ROLLBACK) || deepEqual(template, previous.spec.template)) return undefined;
  const stored = reader.get(PodTemplates, memoryRefOf(previous));
  return stored && rejectionOf(readMemory(stored), workload, template);
}

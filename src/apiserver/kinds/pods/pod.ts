import { type Pod, Pods } from "../../../api/types/core-v1.ts";
import type { DeleteOptions } from "../../../api/types/meta-v1.ts";
import { isPodFinished } from "../../../rules/pod-status.ts";
import { defineResource } from "../../resource.ts";
import { withFields } from "../validation/defaulting.ts";
import { podBinding } from "./binding.ts";
import { podColumns, podRowConditions } from "./columns.ts";
import { DEFAULT_GRACE_PERIOD_SECONDS, defaultPod } from "./defaults.ts";
import { withoutDisabledFields } from "./disabled-fields.ts";
import { specDiffers } from "./equality.ts";
import { eviction } from "./eviction.ts";
import { ephemeralContainers, resize } from "./parts.ts";
import { prepareNewPod } from "./prepare.ts";
import { podStatusRules } from "./status.ts";
import { validatePod } from "./validate.ts";
import { hostnameWarnings, podWarnings } from "./warnings.ts";

const NAME_CONSEQUENCE = "this is used in the Pod's hostname, which can result in surprising behavior";

export const pods = defineResource<Pod>({
  type: Pods,
  defaults: defaultPod,
  prepare: (pod, previous, { server }) =>
    previous ? withFields(pod, { spec: withoutDisabledFields(pod.spec) }) : prepareNewPod(pod, server.clock.nowMs()),
  validate: validatePod,
  // Little in a pod can change, so a warning on an update could not be acted on.
  warnings: (pod, previous) =>
    previous ? [] : [...hostnameWarnings(pod.metadata.name, NAME_CONSEQUENCE), ...podWarnings("", pod)],
  isNewGeneration: specDiffers,
  status: podStatusRules,
  subresources: { binding: podBinding, eviction, ephemeralcontainers: ephemeralContainers, resize },
  selectable: {
    "spec.nodeName": ({ spec }: Pod) => spec.nodeName ?? "",
    "spec.host": ({ spec }: Pod) => spec.nodeName ?? "",
    "spec.restartPolicy": ({ spec }: Pod) => spec.restartPolicy ?? "",
    "spec.schedulerName": ({ spec }: Pod) => spec.schedulerName ?? "",
    "spec.serviceAccountName": ({ spec }: Pod) => spec.serviceAccountName ?? "",
    "spec.hostNetwork": ({ spec }: Pod) => String(spec.hostNetwork ?? false),
    "status.phase": ({ status }: Pod) => status?.phase ?? "",
    "status.podIP": ({ status }: Pod) => status?.podIP ?? "",
    // Kubernetes takes this name, and never has a value for it.
    "status.podIPs": () => "",
    "status.nominatedNodeName": ({ status }: Pod) => status?.nominatedNodeName ?? "",
  },
  columns: podColumns,
  rowConditions: podRowConditions,
  deletion: { gracePeriodSeconds, returnsObject: true },
});

/** The grace period is for a node to stop the containers. With no node, or none running, there is nothing to wait for. */
function gracePeriodSeconds(pod: Pod, options: DeleteOptions): number {
  if (!pod.spec.nodeName || isPodFinished(pod)) return 0;
  const seconds = Number(
    options.gracePeriodSeconds ?? pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_PERIOD_SECONDS,
  );
  return seconds < 0 ? 1 : seconds;
}

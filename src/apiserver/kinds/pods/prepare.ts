/** What the server sets on a new pod. */

import { formatTime } from "../../../api/time.ts";
import type {
  Affinity,
  Container,
  Pod,
  PodAffinity,
  PodAffinityTerm,
  PodCondition,
  PodSpec,
} from "../../../api/types/core-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";
import { qosClassOf } from "../../../rules/pod-resources.ts";
import { editEach, editIfSet, withFields } from "../validation/defaulting.ts";
import { editAllContainers } from "./containers.ts";
import { withoutDisabledFields } from "./disabled-fields.ts";
import { APP_ARMOR_PREFIX, profileOf } from "./spec/annotations.ts";
import { validateAppArmor } from "./spec/security.ts";

type TextMap = Readonly<Record<string, string>>;
type LabelKeyed = Pick<PodAffinityTerm, "labelSelector" | "matchLabelKeys" | "mismatchLabelKeys">;

export function prepareNewPod(pod: Pod, nowMs: number): Pod {
  const { labels, annotations } = pod.metadata;
  const spec = withAppArmorFields(withLabelKeysResolved(withoutDisabledFields(pod.spec), labels), annotations);
  const status = { phase: "Pending", qosClass: qosClassOf({ spec }) };
  return { ...pod, spec, status: spec.schedulingGates ? { ...status, conditions: [gatedCondition(nowMs)] } : status };
}

function gatedCondition(nowMs: number): PodCondition {
  return {
    type: "PodScheduled",
    status: "False",
    reason: "SchedulingGated",
    message: "Scheduling is blocked due to non-empty scheduling gates",
    lastProbeTime: null,
    lastTransitionTime: formatTime(nowMs),
  };
}

/** `matchLabelKeys` means "the value that this pod has". That is settled now, so the scheduler needs only the selector. */
function withLabelKeysResolved(spec: PodSpec, labels: TextMap | undefined): PodSpec {
  if (spec.affinity === undefined && spec.topologySpreadConstraints === undefined) return spec;
  const resolve = <T extends LabelKeyed>(term: T): T => resolveLabelKeys(term, labels);
  const resolveTerms = (terms: PodAffinity): PodAffinity =>
    withFields(terms, {
      requiredDuringSchedulingIgnoredDuringExecution: editEach(
        terms.requiredDuringSchedulingIgnoredDuringExecution,
        resolve,
      ),
      preferredDuringSchedulingIgnoredDuringExecution: editEach(
        terms.preferredDuringSchedulingIgnoredDuringExecution,
        (weighted) => withFields(weighted, { podAffinityTerm: resolve(weighted.podAffinityTerm) }),
      ),
    });
  const resolveAffinity = (affinity: Affinity): Affinity =>
    withFields(affinity, {
      podAffinity: editIfSet(affinity.podAffinity, resolveTerms),
      podAntiAffinity: editIfSet(affinity.podAntiAffinity, resolveTerms),
    });
  return withFields(spec, {
    affinity: editIfSet(spec.affinity, resolveAffinity),
    topologySpreadConstraints: editEach(spec.topologySpreadConstraints, resolve),
  });
}

function resolveLabelKeys<T extends LabelKeyed>(term: T, labels: TextMap | undefined): T {
  const { labelSelector, matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  const added = [
    ...matchLabelKeys.map((key) => ({ key, operator: "In" })),
    ...mismatchLabelKeys.map((key) => ({ key, operator: "NotIn" })),
  ].flatMap((requirement) => {
    const value = own(labels, requirement.key);
    return value === undefined ? [] : [{ ...requirement, values: [value] }];
  });
  if (labelSelector === undefined || added.length === 0) return term;
  const matchExpressions = [...(labelSelector.matchExpressions ?? []), ...added];
  return { ...term, labelSelector: { ...labelSelector, matchExpressions } };
}

/** Copies the older annotations into the fields, which are all that a node reads. */
function withAppArmorFields(spec: PodSpec, annotations: TextMap | undefined): PodSpec {
  if (annotations === undefined || spec.os?.name === "windows") return spec;
  return editAllContainers(spec, (container): Container => {
    const appArmorProfile = profileOf(own(annotations, APP_ARMOR_PREFIX + container.name) ?? "");
    if (appArmorProfile === undefined || container.securityContext?.appArmorProfile !== undefined) return container;
    const isValid = validateAppArmor("", appArmorProfile).length === 0;
    if (!isValid || deepEqual(appArmorProfile, spec.securityContext?.appArmorProfile)) return container;
    return { ...container, securityContext: { ...container.securityContext, appArmorProfile } };
  });
}

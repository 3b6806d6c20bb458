import type { Draft } from "../../api/object.ts";
import type { DaemonSet } from "../../api/types/apps-v1.ts";
import type { Node, Pod, PodSpec, PodTemplateSpec, Toleration } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { matchesNodeAffinity } from "../../rules/node-affinity.ts";
import { withLabels } from "../../rules/pod-template.ts";
import { REVISION_LABEL } from "../../rules/revisions.ts";
import { untoleratedTaint } from "../../rules/taints.ts";
import { podFromTemplate } from "../workloads/pods.ts";

const TEMPLATE_GENERATION = "deprecated.daemonset.template.generation";
const GENERATION_LABEL = "pod-template-generation";
const NAME_FIELD = "metadata.name";

function tolerate(taint: string, effect: string): Toleration {
  return { key: `node.kubernetes.io/${taint}`, operator: "Exists", effect };
}

/** Daemons are often what a node in trouble needs, so they stay on it. */
const DAEMON_TOLERATIONS = [
  tolerate("not-ready", "NoExecute"),
  tolerate("unreachable", "NoExecute"),
  tolerate("disk-pressure", "NoSchedule"),
  tolerate("memory-pressure", "NoSchedule"),
  tolerate("pid-pressure", "NoSchedule"),
  tolerate("unschedulable", "NoSchedule"),
];
const HOST_NETWORK_TOLERATIONS = [...DAEMON_TOLERATIONS, tolerate("network-unavailable", "NoSchedule")];

/** The set's template with what every daemon pod gets: its revision's labels and the standard tolerations. */
export function daemonTemplate({ metadata, spec: { template } }: DaemonSet, hash: string): PodTemplateSpec {
  const generation = own(metadata.annotations, TEMPLATE_GENERATION);
  const labels = { [REVISION_LABEL]: hash, ...(generation ? { [GENERATION_LABEL]: generation } : {}) };
  const standard = template.spec.hostNetwork ? HOST_NETWORK_TOLERATIONS : DAEMON_TOLERATIONS;
  const isStandard = ({ key, effect }: Toleration): boolean =>
    standard.some((each) => each.key === key && each.effect === effect);
  const tolerations = [...(template.spec.tolerations ?? []).filter((each) => !isStandard(each)), ...standard];
  return { ...withLabels(template, labels), spec: { ...template.spec, tolerations } };
}

/** A NoSchedule taint keeps a new daemon off a node but does not drive away one that is there: that is `tolerated`. */
export type Eligibility = "wanted" | "tolerated" | "unwanted";

export function eligibility(spec: PodSpec, node: Node): Eligibility {
  if (spec.nodeName && spec.nodeName !== node.metadata.name) return "unwanted";
  if (!matchesNodeAffinity(spec, node)) return "unwanted";
  if (untoleratedTaint(node.spec?.taints, spec.tolerations) === undefined) return "wanted";
  return untoleratedTaint(node.spec?.taints, spec.tolerations, ["NoExecute"]) ? "unwanted" : "tolerated";
}

/** The pod is pinned by affinity instead of being bound, so that the scheduler still checks it and preempts for it. */
export function draftPod(set: DaemonSet, template: PodTemplateSpec, nodeName: string): Draft<Pod> {
  const { metadata, spec } = podFromTemplate(set, template);
  const nodeSelectorTerms = [{ matchFields: [{ key: NAME_FIELD, operator: "In", values: [nodeName] }] }];
  const nodeAffinity = {
    ...spec.affinity?.nodeAffinity,
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms },
  };
  return { metadata, spec: { ...spec, affinity: { ...spec.affinity, nodeAffinity } } };
}

/** The node that a daemon pod is on, or is waiting for. */
export function targetNodeOf({ spec }: Pod): string | undefined {
  if (spec.nodeName) return spec.nodeName;
  const terms = spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const fields = terms.flatMap((term) => term.matchFields ?? []);
  return fields.find(({ key, operator }) => key === NAME_FIELD && operator === "In")?.values?.[0];
}

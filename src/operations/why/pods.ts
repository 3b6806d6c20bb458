import { ApiError } from "../../api/errors.ts";
import { isBeingDeleted, type KubeObject } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { ConfigMaps, Nodes, PersistentVolumeClaims, type Pod, Pods, Secrets } from "../../api/types/core-v1.ts";
import { findCondition } from "../../rules/conditions.ts";
import { POD_REFERENCES } from "../../rules/pod-references.ts";
import { EXPLANATION_KINDS, explainPlacement } from "../../scheduler/explain.ts";
import { troubleOf } from "../pod-trouble.ts";
import { detailed, someOf } from "../wording.ts";
import type { Explainer, Finding, Inquiry } from "./inquiry.ts";

/** Up to this many nodes get a line each. Beyond it, those with the same reasons share one. */
const NODES_LISTED = 20;

export const explainPod: Explainer = async (pod, inquiry) => {
  const trouble = Pods.is(pod) && !inquiry.isHub ? troubleOf(pod) : undefined;
  if (!Pods.is(pod) || trouble === undefined) return [];
  const { name } = pod.metadata;
  const isPending = pod.status?.phase === "Pending" && !isBeingDeleted(pod);
  const missing = isPending ? await missingThings(pod, inquiry) : [];
  if (isPending && !pod.spec.nodeName) {
    return [
      { text: `Pod ${name} is pending: it has no node.`, causes: [...(await placement(pod, inquiry)), ...missing] },
    ];
  }
  // Its status already tells of back-offs and failed pulls, and scheduling is over.
  const warnings = await inquiry.warningsAbout(pod, (reason) => !["FailedScheduling", "BackOff"].includes(reason));
  return [{ text: `Pod ${name} ${trouble}`, causes: [...(await nodeTrouble(pod, inquiry)), ...missing, ...warnings] }];
};

export const explainClaim: Explainer = async (claim, inquiry) => {
  if (!PersistentVolumeClaims.is(claim) || claim.status?.phase === "Bound" || inquiry.isHub) return [];
  const { storageClassName } = claim.spec;
  const source = storageClassName ? `of the class ${storageClassName}` : "and names no class to make one";
  const text = `PersistentVolumeClaim ${claim.metadata.name} has no volume ${source}.`;
  return [{ text, causes: await inquiry.warningsAbout(claim) }];
};

async function placement(pod: Pod, inquiry: Inquiry): Promise<Finding[]> {
  const objects = (await Promise.all(EXPLANATION_KINDS.map((type) => inquiry.list(type)))).flat();
  if (inquiry.unreadable.has(Nodes.plural) || inquiry.unreadable.has(Pods.plural)) {
    const verdict = findCondition(pod.status?.conditions, "PodScheduled")?.message;
    return verdict ? [{ text: `The scheduler says: ${verdict}` }] : [];
  }
  const { summary, blocker, nodes } = explainPlacement(pod, objects);
  if (blocker !== undefined) return [{ text: `Whatever the node: ${blocker}` }];

  const isBrief = nodes.length > NODES_LISTED;
  const namesByVerdict = new Map<string, string[]>();
  const verdicts = nodes.map(({ name, misfits }) => {
    const reasons = misfits.map(({ reason, detail }) => (detail && !isBrief ? `${reason} (${detail})` : reason));
    const verdict = reasons.join("; ") || "would fit";
    const names = namesByVerdict.get(verdict) ?? [];
    names.push(name);
    namesByVerdict.set(verdict, names);
    return { text: `${name}: ${verdict}` };
  });
  const groups = [...namesByVerdict].map(([verdict, names]) => ({ text: `${someOf(names)}: ${verdict}` }));
  const findings: Finding[] = [{ text: summary, causes: isBrief ? groups : verdicts }];
  const nominated = pod.status?.nominatedNodeName;
  if (nominated) findings.push({ text: `It is waiting for lesser pods to leave ${nominated}.` });
  else if (namesByVerdict.has("would fit")) {
    findings.push({ text: "The scheduler has not placed it yet. If this lasts, check that the scheduler is running." });
  }
  return findings;
}

async function nodeTrouble({ spec: { nodeName } }: Pod, inquiry: Inquiry): Promise<Finding[]> {
  if (!nodeName) return [];
  const [node] = await inquiry.list(Nodes, { fieldSelector: `metadata.name=${nodeName}` });
  if (node === undefined) {
    return inquiry.unreadable.has(Nodes.plural) ? [] : [{ text: `Its node, ${nodeName}, does not exist.` }];
  }
  const ready = findCondition(node.status?.conditions, "Ready");
  return ready?.status === "True" ? [] : [{ text: detailed(`Its node, ${nodeName}, is not ready`, ready?.message) }];
}

async function missingThings(pod: Pod, inquiry: Inquiry): Promise<Finding[]> {
  const references: [ResourceType<KubeObject>, (string | undefined)[]][] = [
    [ConfigMaps, POD_REFERENCES.configmaps(pod)],
    [Secrets, POD_REFERENCES.secrets(pod)],
    [PersistentVolumeClaims, POD_REFERENCES.persistentvolumeclaims(pod)],
  ];
  const check = async (type: ResourceType<KubeObject>, name: string): Promise<Finding[]> => {
    try {
      const found = await inquiry.client.find(type, { namespace: pod.metadata.namespace, name });
      return found ? inquiry.explain(found) : [{ text: `${type.kind} ${name}, which it refers to, does not exist.` }];
    } catch (error) {
      if (!(error instanceof ApiError) || error.code !== 403) throw error;
      inquiry.unreadable.add(type.plural);
      return [];
    }
  };
  const checks = references.flatMap(([type, names]) =>
    [...new Set(names)].map((name) => (name ? check(type, name) : [])),
  );
  return (await Promise.all(checks)).flat();
}

const GROUPS_EXPLAINED = 5;

/** Explains the pods that are in trouble. Of several with the same trouble, one stands for all. */
export async function explainPods(pods: readonly Pod[], inquiry: Inquiry): Promise<Finding[]> {
  const groups = new Map<string, Pod[]>();
  for (const pod of pods) {
    // Messages differ in the pod's own name and in counts, such as of restarts.
    const trouble = troubleOf(pod)
      ?.replaceAll(pod.metadata.name, "")
      .replaceAll(pod.metadata.uid, "")
      .replace(/\d+/g, "");
    if (trouble === undefined) continue;
    const group = groups.get(trouble) ?? [];
    group.push(pod);
    groups.set(trouble, group);
  }
  const all = [...groups.values()];
  const namesOf = (some: readonly Pod[]): string => someOf(some.map(({ metadata }) => metadata.name));
  const findings: Finding[] = [];
  for (const [first, ...others] of all.slice(0, GROUPS_EXPLAINED)) {
    if (first) findings.push(...(await inquiry.explain(first)));
    if (others.length > 0) findings.push({ text: `Likewise ${namesOf(others)}.` });
  }
  const rest = all.slice(GROUPS_EXPLAINED).flat();
  return rest.length > 0 ? [...findings, { text: `Other pods are in trouble too: ${namesOf(rest)}.` }] : findings;
}

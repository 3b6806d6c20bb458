import type { KubeObject } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import { Deployments } from "../../api/types/apps-v1.ts";
import { Events, Nodes, PodTemplates } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { surgeRecordOf } from "../../rules/drain-surge.ts";
import {
  AUTO_ROLLBACK,
  configStampOf,
  DRAIN_ID,
  DRAIN_LIMITS,
  type Guardable,
  hasOptedIn,
  isGuardable,
  RESTART_ON_CONFIG_CHANGE,
} from "../../rules/guards.ts";
import { HOW_TO_RETRY, memoryRefOf, readMemory, retryTokenOf } from "../../rules/rollback-memory.ts";
import { counted } from "../wording.ts";
import type { Finding, Inquiry } from "./inquiry.ts";

/** What auto-rollback, restarts for configuration and drains have done to an object. */
export async function explainGuards(object: KubeObject, inquiry: Inquiry): Promise<Finding[]> {
  // A hub only passes the annotations on to its members.
  if (inquiry.isHub) return [];
  const guards = isGuardable(object) ? [explainRollbacks(object, inquiry), explainRestarts(object, inquiry)] : [];
  const lines = [...(await Promise.all(guards)).flat(), ...explainDrains(object)];
  const isCordoned = Nodes.is(object) && object.spec.unschedulable;
  const failures = isCordoned ? await inquiry.warningsAbout(object, (reason) => reason === "DrainFailed") : [];
  return [...lines.map((text) => ({ text })), ...failures];
}

async function explainRollbacks(workload: Guardable, inquiry: Inquiry): Promise<string[]> {
  if (!hasOptedIn(workload, AUTO_ROLLBACK)) return [];
  if (Deployments.is(workload) && workload.spec.paused) return ["Auto-rollback does nothing while it is paused."];
  const { namespace, name } = memoryRefOf(workload);
  const [stored] = await inquiry.list(PodTemplates, { namespace, fieldSelector: `metadata.name=${name}` });
  if (inquiry.unreadable.has(PodTemplates.plural)) return explainFromEvents(workload, inquiry, "RolledBack");
  if (stored === undefined)
    return ["Auto-rollback has nothing to go back to: no revision has been seen fully available."];
  const { good, probation, rejected } = readMemory(stored);
  const images = good.spec.containers.map(({ image }) => image).join(", ");
  const held = rejected.filter(({ retry }) => retry === retryTokenOf(workload));
  return [
    `The last revision that was fully available has ${images}; podtemplate/${stored.metadata.name} keeps it.`,
    ...(probation ? [`A crash loop before ${formatTime(probation.untilMs)} still counts against that revision.`] : []),
    ...held.map(({ revision, why }) => `Revision ${revision} was rolled back, because ${why}. ${HOW_TO_RETRY}`),
  ];
}

async function explainRestarts(workload: Guardable, inquiry: Inquiry): Promise<string[]> {
  const stamp = configStampOf(workload.spec.template);
  if (stamp === undefined || !hasOptedIn(workload, RESTART_ON_CONFIG_CHANGE)) return [];
  const cause = await explainFromEvents(workload, inquiry, "ConfigChanged");
  return [`Its pods were last rolled for a change to a ConfigMap or Secret at ${stamp}.`, ...cause];
}

/** The latest Event with this reason, if it has not expired. */
async function explainFromEvents({ metadata }: KubeObject, inquiry: Inquiry, reason: string): Promise<string[]> {
  const fieldSelector = `involvedObject.uid=${metadata.uid},reason=${reason}`;
  const events = await inquiry.list(Events, { namespace: metadata.namespace, fieldSelector });
  const latest = events.toSorted((a, b) => (a.lastTimestamp ?? "").localeCompare(b.lastTimestamp ?? "")).at(-1);
  return latest ? [`Last Event: ${reason}: ${latest.message}`] : [];
}

function explainDrains(object: KubeObject): string[] {
  const { name, annotations } = object.metadata;
  const remedy = (node: string): string => `If that drain was killed, run \`flotilla drain node/${node}\` again.`;
  if (own(annotations, DRAIN_ID) !== undefined)
    return [`A drain has cordoned it and has not finished. ${remedy(name)}`];
  if (own(annotations, DRAIN_LIMITS) !== undefined)
    return ["A drain has raised its limits until replacement pods are ready."];
  return surgeRecordOf(object).surges.map(
    ({ node, pods }) =>
      `The drain of ${node} has added ${counted(pods.length, "replica")}, to replace ${pods.join(", ")}. ${remedy(node)}`,
  );
}

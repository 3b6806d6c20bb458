/** What staged rollouts, drains and failback are doing on a hub. */
import { formatDuration } from "../../api/duration.ts";
import { Clusters } from "../../api/fleet/cluster.ts";
import { bindingRefOf, bindingTypeIn } from "../../api/fleet/names.ts";
import { RolloutPolicies, StagedRollouts } from "../../api/fleet/rollout.ts";
import { type Binding, ClusterResourceBindings, ResourceBindings } from "../../api/fleet/work.ts";
import type { KubeObject } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import { exemptionOf, isDraining } from "../../fleet/draining.ts";
import { wantsFailback } from "../../fleet/failback.ts";
import { type Absence, absencesOf, waitMsOf } from "../../fleet/failback-record.ts";
import { statusFor } from "../../fleet/rollouts/gate.ts";
import { holdingsOf } from "../../fleet/scheduling/holdings.ts";
import { titleOf } from "../target.ts";
import type { Explainer, Finding, Inquiry } from "../why/inquiry.ts";
import { counted } from "../wording.ts";
import { departureHoldup } from "./drain.ts";
import { departing, workloadTitle } from "./drain-plan.ts";
import { adviceOn, clusterLines, reportOf } from "./rollout-report.ts";

function asFindings(lines: readonly (string | undefined)[]): Finding[] {
  return lines.flatMap((text) => (text ? [{ text }] : []));
}

async function bindingOf({ kind, metadata }: KubeObject, inquiry: Inquiry): Promise<Binding | undefined> {
  const { namespace, name } = bindingRefOf({ kind, ...metadata });
  const bindings = inquiry.isHub ? await inquiry.list(bindingTypeIn(namespace), { namespace }) : [];
  return bindings.find((binding) => binding.metadata.name === name && binding.spec.resource.uid === metadata.uid);
}

async function allBindings(inquiry: Inquiry): Promise<Binding[]> {
  return (await Promise.all([inquiry.list(ResourceBindings), inquiry.list(ClusterResourceBindings)])).flat();
}

/** For a template, its StagedRollout or a RolloutPolicy. */
export const explainStages: Explainer = async (object, inquiry) => {
  const { namespace, name } = object.metadata;
  if (!inquiry.isHub || namespace === undefined) return [];
  const rollouts = (await inquiry.list(StagedRollouts, { namespace })).filter((rollout) =>
    RolloutPolicies.is(object)
      ? rollout.status?.policy === name
      : statusFor(object, rollout) !== undefined || rollout.metadata.uid === object.metadata.uid,
  );
  if (RolloutPolicies.is(object) && rollouts.length === 0) {
    return [{ text: "It stages nothing: it selects no propagated template, or narrower policies have them all." }];
  }
  return rollouts.flatMap(({ spec: { resource }, status }) => {
    if (status === undefined) return [];
    const report = reportOf(titleOf({ kind: resource.kind, metadata: resource }), status, undefined);
    const text = `${report.target} changes in stages, by rolloutpolicy/${status.policy}. ${status.message}`;
    if (status.phase === "Complete") return [{ text }];
    const advice = adviceOn(report, namespace === "default" ? undefined : namespace);
    return [{ text, causes: asFindings([...clusterLines(report), advice]) }];
  });
};

/** For a Cluster, or a template that has a copy in one that is being drained. */
export const explainDrain: Explainer = async (object, inquiry) => {
  if (Clusters.is(object)) return isDraining(object) ? explainDrained(object.metadata.name, inquiry) : [];
  const binding = await bindingOf(object, inquiry);
  if (binding === undefined) return [];
  const draining = (await inquiry.list(Clusters)).filter(isDraining).map(({ metadata }) => metadata.name);
  return draining
    .filter((name) => holdingsOf(binding).has(name))
    .map((name) => {
      const why = exemptionOf(binding, name) ?? departureHoldup(binding, name);
      return { text: `${name} is being drained, and still has its copy: ${why}.` };
    });
};

async function explainDrained(name: string, inquiry: Inquiry): Promise<Finding[]> {
  const left = departing(await allBindings(inquiry), name);
  const remedy = `\`flotilla uncordon ${name}\` lets workloads back in.`;
  if (left.length === 0) return [{ text: `${name} has been drained. ${remedy}` }];
  const causes = asFindings(left.map((binding) => `${workloadTitle(binding)}: ${departureHoldup(binding, name)}`));
  return [{ text: `${name} is being drained, with ${counted(left.length, "object")} to go. ${remedy}`, causes }];
}

function describeAbsence(name: string, absence: Absence, binding: Binding): string {
  const { state, sinceMs, relapses } = absence;
  const waitMs = waitMsOf(absence, binding);
  const longer = relapses > 0 ? `, a wait made longer by ${counted(relapses, "relapse")}` : "";
  const wait = `${formatDuration(waitMs)}${longer}`;
  switch (state) {
    case "closed":
      return `${name} is down, cordoned or tainted. It gets back any share that it lost once it has been open for ${wait}.`;
    case "recovering":
      return `${name} has been open since ${formatTime(sinceMs)}. It gets back any share that it lost after ${wait}.`;
    case "returned":
      return `${name} was given its share back at ${formatTime(sinceMs)}.`;
  }
}

export const explainFailback: Explainer = async (object, inquiry) => {
  const binding = await bindingOf(object, inquiry);
  if (binding === undefined || !wantsFailback(binding)) return [];
  const causes = asFindings([...absencesOf(binding)].map(([name, absence]) => describeAbsence(name, absence, binding)));
  return causes.length > 0 ? [{ text: "Its policy asks for failback:", causes }] : [];
};

/** Keeps one StagedRollout for each template that a RolloutPolicy selects, and moves it on. */
import { bindingRefOf } from "../../api/fleet/names.ts";
import { type Revision, type RolloutStatus, StagedRollouts } from "../../api/fleet/rollout.ts";
import { controllerReference, isBeingDeleted } from "../../api/object.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, consult, create, event, recheck, remove, updateStatus } from "../../reconcile/actions.ts";
import { orAbsent } from "../fields.ts";
import { isReady } from "../members/condition.ts";
import { isCleared } from "../templates/content.ts";
import { referenceTo } from "../templates/reference.ts";
import { advance, beginChange, type Pass, rollbackOutcome, type Tracked } from "./advance.ts";
import type { Governed, ObservedRollout } from "./observed.ts";
import { mayHaveStuckPod, replaceStuckPods } from "./pods.ts";
import { borrowFor, readBack, revisionIn, revisionOf, snapshotOf, worksBehind } from "./revisions.ts";

export function planRollout(observed: ObservedRollout, nowMs: number): Action[] {
  const { template, policy, rollout } = observed;
  const resource = { ...referenceTo(template), uid: template.metadata.uid };
  if (rollout === undefined) {
    const metadata = { ...bindingRefOf(resource), ownerReferences: [controllerReference(template)] };
    return policy ? [create(StagedRollouts, { metadata, spec: { resource } })] : [];
  }
  if (isBeingDeleted(rollout)) return [];
  if (rollout.spec.resource.uid !== resource.uid) return [remove(StagedRollouts, rollout)];
  if (policy) return planGoverned({ ...observed, policy, rollout }, nowMs);
  const message = `No RolloutPolicy selects this ${template.kind} any more, so every cluster gets it as it stands.`;
  return [remove(StagedRollouts, rollout, {}, { onDone: () => [event(template, "RolloutReleased", message)] })];
}

/** The first good revision is what the members run, which is the template itself unless it has just been changed. */
function firstStatus({ template, policy, rollout, works, overrides, clusterNamed }: Governed): Tracked {
  const behind = worksBehind([...works.values()], template);
  const peersOf = (revision: string | undefined): typeof behind =>
    behind.filter((work) => revisionIn(work) === revision);
  const [commonest = []] = [...new Set(behind.map(revisionIn))].map(peersOf).sort((a, b) => b.length - a.length);
  const recovered = readBack(commonest, clusterNamed, overrides);
  const revision = recovered[0]?.name ?? revisionOf(template);
  return {
    policy: policy.metadata.name,
    phase: "Complete",
    // An object that was restored without its status may still hold answers, which must not match a new question.
    change: rollout.spec.abortedChange ?? 0,
    halt: rollout.spec.approvedHalt ?? 0,
    revision,
    lastGoodRevision: revision,
    clusters: [],
    revisions: recovered,
  };
}

function neededRevisions(status: Tracked, { template, clusterNamed, overrides }: Governed): Revision[] {
  const needed = new Set([
    status.lastGoodRevision,
    status.revision,
    ...status.clusters.map(({ revision }) => revision),
  ]);
  const current = snapshotOf(template);
  const earlier = status.revisions?.filter(({ name }) => name !== current.name) ?? [];
  const lastGood = earlier.filter(({ name }) => name === status.lastGoodRevision);
  const borrowed = status.clusters.flatMap(({ name }) => {
    const cluster = clusterNamed(name);
    return (cluster && borrowFor(cluster, lastGood, clusterNamed, overrides)) ?? [];
  });
  return [...earlier, ...borrowed, current].filter(({ name }) => needed.has(name));
}

function summaryOf(status: Tracked): string {
  const { phase, stage, revision, lastGoodRevision, failure, clusters } = status;
  const failed = `Revision ${revision} failed: ${failure}.`;
  switch (phase) {
    case "Progressing": {
      const busy = clusters.filter(({ state }) => state === "Updating" || state === "Settling");
      const doings = busy.map(({ name, state }) => `${name} is ${state.toLowerCase()}`).join(", ");
      return `Revision ${revision} is at stage ${stage}: ${doings}.`;
    }
    case "AwaitingApproval":
      return `Stage ${stage} needs approval to start on revision ${revision}.`;
    case "Paused":
      return `${failed} It is paused.`;
    case "RollingBack":
      return `${failure ? `${failed} ` : ""}Returning to revision ${lastGoodRevision}.`;
    case "RolledBack":
      return `${failed} ${rollbackOutcome(status)}`;
    case "Complete":
      return `Every cluster has been given revision ${revision}.`;
  }
}

function planStuckPods({ phase, clusters }: Tracked, observed: Governed): Action[] {
  const { template, works, clusterNamed, memberClient } = observed;
  const isRollback = phase === "RollingBack" || phase === "RolledBack";
  return clusters.flatMap(({ name, revision }) => {
    const work = works.get(name);
    const member = isReady(clusterNamed(name)) ? memberClient(name) : undefined;
    if (!work || !member || revisionIn(work) !== revision || !mayHaveStuckPod(work)) return [];
    const report = (pod: string): Action =>
      event(template, "ReplacedStuckPod", `Deleted pod ${pod} in ${name}, which was stuck on a withdrawn revision.`);
    return [consult(async () => (await replaceStuckPods(work, member, isRollback)).map(report))];
  });
}

function newlySettled(before: Tracked, after: Tracked): string[] {
  const settling = before.clusters.filter(({ state }) => state === "Settling").map(({ name }) => name);
  return after.clusters
    .filter(({ name, state }) => state === "Healthy" && settling.includes(name))
    .map(({ name }) => name);
}

/** A member that is cut off reports no trouble, and stays Ready for a while. So a settle time ends with a probe. */
function unlessSilent(actions: Action[], settled: readonly string[], observed: Governed, nowMs: number): Action[] {
  if (settled.length === 0 || observed.silent) return actions;
  return [
    consult(async () => {
      const answers = await Promise.all(settled.map(observed.answers));
      const silent = settled.filter((_, index) => !answers[index]);
      return silent.length === 0 ? actions : planGoverned({ ...observed, silent }, nowMs);
    }),
  ];
}

/** One write holds both a decision and the manifests that it needs, so the hub can die at any moment. */
function planGoverned(observed: Governed, nowMs: number): Action[] {
  const { template, binding, policy, rollout } = observed;
  const pass: Pass = { observed, nowMs, notes: [], dueTimesMs: [] };
  const known = rollout.status?.revision ? { clusters: [], ...rollout.status } : firstStatus(observed);
  const isChanged = isCleared(template, binding) && revisionOf(template) !== known.revision;
  const next = advance(isChanged ? beginChange(known, revisionOf(template), pass) : known, pass);

  const status: RolloutStatus = {
    ...next,
    policy: policy.metadata.name,
    message: summaryOf(next),
    clusters: orAbsent(next.clusters),
    revisions: neededRevisions(next, observed),
  };
  if (deepEqual(status, rollout.status)) {
    const timers = pass.dueTimesMs.length > 0 ? [recheck(Math.min(...pass.dueTimesMs))] : [];
    return [...timers, ...planStuckPods(next, observed)];
  }
  const events = pass.notes.map((note): Action => ({ type: "event", about: template, note }));
  const actions = [updateStatus(StagedRollouts, { ...rollout, status }), ...events];
  return unlessSilent(actions, newlySettled(known, next), observed, nowMs);
}

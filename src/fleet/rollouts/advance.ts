/** The rollout's state machine. Each step takes a status to the next, and says what it decided. */
import { type ClusterProgress, isHalted, isUnderWay, type RolloutStatus, type Stage } from "../../api/fleet/rollout.ts";
import { formatTime, parseTimeMs } from "../../api/time.ts";
import type { EventNote } from "../../reconcile/events.ts";
import { isReady } from "../members/condition.ts";
import { holdingsOf } from "../scheduling/holdings.ts";
import { type Governed, isStaying } from "./observed.ts";
import { deadlineAfter, glance, isUp, judge, started, waiting } from "./progress.ts";
import { isPassed, positionOf, stageOf, stagesOf } from "./stages.ts";

export type Tracked = RolloutStatus & { readonly clusters: readonly ClusterProgress[] };

/** What the steps of one pass share. They add to `notes` and `dueTimesMs`. */
export type Pass = {
  readonly observed: Governed;
  readonly nowMs: number;
  readonly notes: EventNote[];
  readonly dueTimesMs: number[];
};

/** How many superseded revisions clusters may be left on. Each is a whole manifest in the status. */
const MOST_SUPERSEDED = 3;

function note({ notes }: Pass, reason: string, message: string, type: EventNote["type"] = "Normal"): void {
  notes.push({ type, reason, message });
}

function namesOf(clusters: readonly ClusterProgress[]): string {
  return clusters.map(({ name }) => name).join(", ");
}

function staying({ clusters }: Tracked, { observed }: Pass): ClusterProgress[] {
  return clusters.filter(({ name }) => isStaying(observed.binding, name));
}

/** Lists the clusters that hold a copy just now, each in the stage that the policy puts it in. */
function withRoster(status: Tracked, { observed, nowMs }: Pass): Tracked {
  const { binding, policy, clusterNamed } = observed;
  const clusters = [...holdingsOf(binding).keys()].sort().flatMap((name) => {
    const cluster = clusterNamed(name);
    if (cluster === undefined) return [];
    const stage = stageOf(cluster, policy);
    const place = { name, stage: stage.name };
    const known = status.clusters.find((each) => each.name === name);
    if (known) return [{ ...known, ...place }];
    const isDue = isPassed(stage, status, policy);
    return [isDue ? started(place, status.revision, nowMs) : waiting(place, status.lastGoodRevision)];
  });
  return { ...status, clusters: clusters.sort((a, b) => positionOf(a.stage, policy) - positionOf(b.stage, policy)) };
}

function rollBack(status: Tracked, failure: string | undefined): Tracked {
  const { lastGoodRevision } = status;
  const clusters = status.clusters.map((each): ClusterProgress => {
    const isTouched = each.revision !== lastGoodRevision;
    return { ...waiting(each, lastGoodRevision), state: isTouched ? "Updating" : "Waiting" };
  });
  return { ...status, phase: "RollingBack", failure, clusters };
}

/** A cluster that is healthy on the change being superseded stays on it until its turn. Any other goes back. */
export function beginChange(status: Tracked, revision: string, pass: Pass): Tracked {
  const { lastGoodRevision } = status;
  const fresh = { ...status, revision, change: status.change + 1, stage: undefined, failure: undefined };
  if (revision === lastGoodRevision) {
    note(pass, "RolloutReverted", `The template is at the last good revision ${revision} again, so no stage waits.`);
    return rollBack(fresh, undefined);
  }
  const superseded = isUnderWay(status.phase) ? ` It supersedes ${status.revision}.` : "";
  note(pass, "RolloutStarted", `Rolling out revision ${revision} from the first stage.${superseded}`);
  const sound = status.clusters.filter((each) => each.state === "Waiting" || isUp(each));
  const others = new Set(sound.map((each) => each.revision).filter((each) => each !== lastGoodRevision));
  const kept = [...others].slice(0, MOST_SUPERSEDED);
  const clusters = status.clusters.map((each) =>
    waiting(each, sound.includes(each) && kept.includes(each.revision) ? each.revision : lastGoodRevision),
  );
  return { ...fresh, phase: "Progressing", clusters };
}

function heedAnswers(status: Tracked, pass: Pass): Tracked {
  const { abortedChange, approvedHalt } = pass.observed.rollout.spec;
  const { phase, revision, lastGoodRevision } = status;
  if (isUnderWay(phase) && abortedChange === status.change) {
    note(pass, "RolloutAborted", `Revision ${revision} was aborted. Returning to ${lastGoodRevision}.`, "Warning");
    return rollBack(status, status.failure ? `${status.failure}, and it was aborted` : "it was aborted");
  }
  if (!isHalted(phase) || approvedHalt !== status.halt) return status;
  const retried = (each: ClusterProgress): ClusterProgress =>
    phase === "Paused" && each.state !== "Waiting" && !isUp(each) ? started(each, revision, pass.nowMs) : each;
  const what = phase === "Paused" ? "Going on with a new deadline" : `Stage ${status.stage} may start`;
  note(pass, "RolloutApproved", `${what}: revision ${revision} was approved.`);
  return { ...status, phase: "Progressing", failure: undefined, clusters: status.clusters.map(retried) };
}

function fail(status: Tracked, failure: string, pass: Pass): Tracked {
  const verdict = `Revision ${status.revision} failed: ${failure}.`;
  if (pass.observed.policy.spec.onFailure !== "Pause") {
    note(pass, "RolloutFailed", `${verdict} Returning to ${status.lastGoodRevision}.`, "Warning");
    return rollBack(status, failure);
  }
  note(pass, "RolloutPaused", `${verdict} It goes no further until it is approved, aborted or replaced.`, "Warning");
  // Approving a paused change must not also approve a stage that was still waiting for its own answer.
  const stage = status.phase === "AwaitingApproval" ? undefined : status.stage;
  return { ...status, phase: "Paused", halt: status.halt + 1, stage, failure };
}

function judgeClusters(status: Tracked, pass: Pass): Tracked {
  const clusters = status.clusters.map((each) => {
    if (each.state === "Waiting" || !isStaying(pass.observed.binding, each.name)) return each;
    const { progress, dueMs } = judge(each, pass.observed, pass.nowMs);
    if (dueMs !== undefined) pass.dueTimesMs.push(dueMs);
    return progress;
  });
  const judged = { ...status, clusters };
  const failed = staying(judged, pass).find(({ state }) => state === "Failed");
  return failed ? fail(judged, `in ${failed.name}, ${failed.message}`, pass) : judged;
}

/** A stage whose clusters all lose the workload has proved nothing, and the change may be why they lost it. */
function noticeDesertion(status: Tracked, before: Tracked, pass: Pass): Tracked {
  const isProved = before.clusters.some(({ state }) => state === "Healthy");
  const tried = before.clusters.filter(({ stage, state }) => stage === status.stage && state !== "Waiting");
  const hasSuccessor = staying(status, pass).some(({ stage }) => stage === status.stage);
  const isDeserted = tried.length > 0 && !tried.some(({ name }) => isStaying(pass.observed.binding, name));
  if (isProved || hasSuccessor || !isDeserted) return status;
  const clusters = status.clusters.map((each) =>
    each.state === "Waiting" ? each : waiting(each, status.lastGoodRevision),
  );
  return fail({ ...status, clusters }, `the workload left ${namesOf(tried)} before it had settled there`, pass);
}

function startClusters(status: Tracked, stage: Stage, pass: Pass): Tracked {
  const { clusterNamed } = pass.observed;
  const members = staying(status, pass).filter((each) => each.stage === stage.name);
  const free = (stage.maxConcurrent ?? Infinity) - members.filter(({ state }) => state === "Updating").length;
  const isDown = ({ name }: ClusterProgress): number => Number(!isReady(clusterNamed(name)));
  const queue = members.filter(({ state }) => state === "Waiting").sort((a, b) => isDown(a) - isDown(b));
  const next = queue.slice(0, Math.max(free, 0));
  if (next.length === 0) return status;
  note(pass, "RolloutAdvanced", `Stage ${stage.name}: giving revision ${status.revision} to ${namesOf(next)}.`);
  const clusters = status.clusters.map((each) =>
    next.includes(each) ? started(each, status.revision, pass.nowMs) : each,
  );
  return { ...status, clusters };
}

function noteEndOf({ name }: Stage, status: Tracked, pass: Pass): void {
  const members = staying(status, pass).filter(({ stage }) => stage === name);
  if (members.length > 0) note(pass, "StagePassed", `Stage ${name} is healthy in ${namesOf(members)}.`);
  else note(pass, "StageSkipped", `Stage ${name} proved nothing: none of its clusters runs this workload.`, "Warning");
}

function awaitApproval(status: Tracked, stage: Stage, pass: Pass): Tracked {
  note(pass, "AwaitingApproval", `Stage ${stage.name} needs approval to start on revision ${status.revision}.`);
  return { ...status, phase: "AwaitingApproval", stage: stage.name, halt: status.halt + 1 };
}

/** Works on the first stage that is not wholly healthy. That is an earlier one again if it has gained or lost health. */
function moveOn(status: Tracked, pass: Pass): Tracked {
  const { policy } = pass.observed;
  const stages = stagesOf(policy);
  const reached = positionOf(status.stage, policy);
  const unfinished = staying(status, pass).find(({ state }) => state !== "Healthy");
  const isAwaited = status.phase === "AwaitingApproval" && stages[reached]?.approval;
  if (unfinished === undefined) {
    // The stage's clusters may come back, and would then be given a revision that nobody has approved.
    if (isAwaited) return status;
    note(pass, "RolloutComplete", `Revision ${status.revision} is healthy in every cluster.`);
    const clusters = status.clusters.map((each) => ({ ...each, revision: status.revision }));
    return { ...status, phase: "Complete", stage: undefined, lastGoodRevision: status.revision, clusters };
  }
  const due = positionOf(unfinished.stage, policy);
  const stage = stages[Math.min(due, reached + 1)];
  if (stage === undefined) return status;
  if (due >= reached && isAwaited) return status;
  if (due < reached) {
    // An edit of the policy can put a stage that has never started before the one that is under way.
    const hasStarted = status.clusters.some((each) => each.stage === stage.name && each.state !== "Waiting");
    return stage.approval && !hasStarted ? awaitApproval(status, stage, pass) : startClusters(status, stage, pass);
  }
  if (due === reached) return startClusters({ ...status, phase: "Progressing" }, stage, pass);

  const left = stages[reached];
  if (left) noteEndOf(left, status, pass);
  if (!stage.approval) return moveOn({ ...status, phase: "Progressing", stage: stage.name }, pass);
  return awaitApproval(status, stage, pass);
}

/** It waits for no member that is down, and a failed change for no longer than the deadline. */
function followRollback(status: Tracked, pass: Pass): Tracked {
  const { observed, nowMs } = pass;
  const isReverted = status.revision === status.lastGoodRevision;
  const clusters = status.clusters.map((each) =>
    each.state === "Waiting" ? each : { ...glance(each, observed), startedAt: each.startedAt ?? formatTime(nowMs) },
  );
  const followed = { ...status, clusters };
  const awaitedUntilMs = staying(followed, pass)
    .filter(({ name, state }) => state === "Updating" && isReady(observed.clusterNamed(name)))
    .map(({ startedAt }) => (isReverted ? Infinity : deadlineAfter(parseTimeMs(startedAt), observed)))
    .filter((dueMs) => dueMs > nowMs);
  pass.dueTimesMs.push(...awaitedUntilMs.filter(Number.isFinite));
  if (awaitedUntilMs.length > 0) return followed;
  if (isReverted) return { ...followed, phase: "Complete" };
  note(pass, "RolledBack", rollbackOutcome(followed));
  return { ...followed, phase: "RolledBack" };
}

export function rollbackOutcome({ lastGoodRevision, clusters }: Tracked): string {
  const unwell = clusters.filter(({ state }) => state === "Updating");
  if (unwell.length === 0) return `Every cluster is back at revision ${lastGoodRevision}.`;
  return `Every cluster has been given revision ${lastGoodRevision} again, but it is not healthy in ${namesOf(unwell)}.`;
}

export function advance(before: Tracked, pass: Pass): Tracked {
  const isOnTrial = ({ phase }: Tracked): boolean => phase === "Progressing" || phase === "AwaitingApproval";
  let status = heedAnswers(withRoster(before, pass), pass);
  if (isOnTrial(status)) status = noticeDesertion(status, before, pass);
  if (isOnTrial(status)) status = judgeClusters(status, pass);
  if (isOnTrial(status)) status = moveOn(status, pass);
  if (status.phase === "RollingBack") status = followRollback(status, pass);
  if (status.phase !== "Complete" && status.phase !== "RolledBack") return status;
  return { ...status, clusters: status.clusters.map((each) => glance(each, pass.observed)) };
}

import { isBeingDeleted, type KubeObject, keyOf } from "../../api/object.ts";
import { ControllerRevisions, type DaemonSet, type DaemonSetStatus, DaemonSets } from "../../api/types/apps-v1.ts";
import { type Node, type Pod, Pods } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { type Action, event, recheck, together, warning } from "../../reconcile/actions.ts";
import { isPodActive, isPodAvailable, isPodFinished, isPodReady } from "../../rules/pod-status.ts";
import { REVISION_LABEL } from "../../rules/revisions.ts";
import { type History, latestRevision, pruneHistory } from "../workloads/history.ts";
import { createdAtMs, sortedBy } from "../workloads/order.ts";
import { type Dependants, selectedBy, settleOwnership } from "../workloads/ownership.ts";
import { createPod, deletePod, MAX_PODS_PER_PLAN, recheckWhenAvailable } from "../workloads/pods.ts";
import { count, reportStatus } from "../workloads/status.ts";
import { daemonTemplate, draftPod, type Eligibility, eligibility, targetNodeOf } from "./placement.ts";
import { type Moves, type Post, rollingMoves, usesSurge } from "./rollout.ts";

export type Observed = {
  readonly set: DaemonSet;
  readonly pods: Dependants<Pod>;
  readonly history: History;
  readonly nodes: readonly Node[];
  /** When a finished pod on that node may be cleared away. */
  readonly retryAtMs: (nodeName: string) => number;
};

/** One node and the set's pods on it, the longest established first. */
type Site = { readonly nodeName: string; readonly eligibility: Eligibility; readonly pods: readonly Pod[] };

const NO_COUNTS = { currentNumberScheduled: 0, desiredNumberScheduled: 0, numberMisscheduled: 0, numberReady: 0 };

/** Keeps one pod on every node that should have one, and moves those pods to the latest template. */
export function plan(observed: Observed, nowMs: number): Action[] {
  const { set, pods, history } = observed;
  if (isBeingDeleted(set)) return [];
  const claimant = { ownerType: DaemonSets, owner: set, selects: selectedBy(set.spec.selector) };
  const adoptions = [
    ...settleOwnership({ ...claimant, type: ControllerRevisions }, history),
    ...settleOwnership({ ...claimant, type: Pods }, pods),
  ];
  if (adoptions.length > 0) return adoptions;

  const latest = latestRevision(set, history, REVISION_LABEL);
  if (latest.type === "recording") return [latest.action];
  if (latest.type === "collision") {
    return reportStatus(DaemonSets, set, { ...NO_COUNTS, ...set.status, collisionCount: latest.collisionCount });
  }

  const hash = hashOf(latest.revision);
  const template = daemonTemplate(set, hash);
  const podsByNode = groupByNode(pods.owned);
  const sites = observed.nodes.map((node) => ({
    nodeName: node.metadata.name,
    eligibility: eligibility(template.spec, node),
    pods: podsByNode.get(node.metadata.name) ?? [],
  }));
  const { createOn, remove } = movesFor(observed, sites, hash, nowMs);
  const inUse = new Set([hash, ...pods.owned.map(hashOf)]);
  const waves = [
    remove.map((pod) => deletePod(set, pod)),
    createOn.map((nodeName) => createPod(set, draftPod(set, template, nodeName))),
  ];
  return [
    ...recheckWhenAvailable(pods.owned, set.spec.minReadySeconds ?? 0, nowMs),
    ...reportStatus(DaemonSets, set, statusOf(set, sites, hash, nowMs)),
    ...pruneHistory(set, history, (revision) => inUse.has(hashOf(revision))),
    ...sites.flatMap((site) => clearFinished(observed, site, nowMs)),
    ...waves.filter((wave) => wave.length > 0).map(together),
  ];
}

function hashOf({ metadata }: KubeObject): string {
  return own(metadata.labels, REVISION_LABEL) ?? "";
}

function groupByNode(pods: readonly Pod[]): Map<string | undefined, Pod[]> {
  const groups = new Map<string | undefined, Pod[]>();
  for (const pod of pods) {
    // One that has stopped and is only waiting for a finalizer no longer holds its node.
    if (isBeingDeleted(pod) && isPodFinished(pod)) continue;
    const nodeName = targetNodeOf(pod);
    const others = groups.get(nodeName);
    groups.set(nodeName, others ? sortedBy([...others, pod], seniority) : [pod]);
  }
  return groups;
}

function seniority(pod: Pod): number[] {
  return [Number(!isPodActive(pod)), Number(!pod.spec.nodeName), createdAtMs(pod), Number(!isPodReady(pod))];
}

function movesFor({ set, pods }: Observed, sites: readonly Site[], hash: string, nowMs: number): Moves {
  const isSurging = usesSurge(set);
  const posts = sites.filter((site) => site.eligibility !== "unwanted").map((site) => postAt(site, hash, isSurging));
  const isAvailable = (pod: Pod | undefined): boolean =>
    pod !== undefined && isPodAvailable(pod, set.spec.minReadySeconds ?? 0, nowMs);
  const rolling = rollingMoves(set, posts, isAvailable);

  // A node is filled only once its last pod has gone, since the two may want the same host port.
  const empty = sites.filter((site) => site.eligibility === "wanted" && site.pods.length === 0);
  const kept = new Set(posts.flatMap((post) => [post.oldPod, post.newPod]));
  const surplus = pods.owned.filter((pod) => isPodActive(pod) && !kept.has(pod));
  // Pods that are bound to a node which the cache does not show are for the pod garbage collector to judge.
  const known = new Set<string | undefined>(sites.map((site) => site.nodeName));
  const removable = surplus.filter((pod) => !pod.spec.nodeName || known.has(pod.spec.nodeName));
  return {
    createOn: [...empty.map((site) => site.nodeName), ...rolling.createOn].slice(0, MAX_PODS_PER_PLAN),
    remove: [...removable, ...rolling.remove].slice(0, MAX_PODS_PER_PLAN),
  };
}

function postAt({ nodeName, eligibility, pods }: Site, hash: string, isSurging: boolean): Post {
  const candidates = pods.filter(isPodActive).slice(0, isSurging ? undefined : 1);
  return {
    nodeName,
    isWanted: eligibility === "wanted",
    oldPod: candidates.find((pod) => hashOf(pod) !== hash),
    newPod: candidates.find((pod) => hashOf(pod) === hash),
  };
}

function clearFinished({ set, retryAtMs }: Observed, { nodeName, pods }: Site, nowMs: number): Action[] {
  return pods.filter(isPodFinished).flatMap((pod) => {
    if (nowMs < retryAtMs(nodeName)) return [recheck(retryAtMs(nodeName))];
    const which = `daemon pod ${keyOf(pod)} on node ${nodeName}`;
    const notice =
      pod.status?.phase === "Failed"
        ? warning(set, "FailedDaemonPod", `Found failed ${which}, will try to kill it`)
        : event(set, "SucceededDaemonPod", `Found succeeded ${which}, will try to delete it`);
    return [notice, deletePod(set, pod)];
  });
}

/** Every figure counts nodes, each by its longest established pod. */
function statusOf(set: DaemonSet, sites: readonly Site[], hash: string, nowMs: number): DaemonSetStatus {
  const wanted = sites.filter((site) => site.eligibility === "wanted");
  const daemons = wanted.flatMap((site) => site.pods.slice(0, 1));
  const numberAvailable = count(daemons, (pod) => isPodAvailable(pod, set.spec.minReadySeconds ?? 0, nowMs));
  return {
    ...set.status,
    observedGeneration: set.metadata.generation,
    desiredNumberScheduled: wanted.length,
    currentNumberScheduled: daemons.length,
    numberMisscheduled: count(sites, (site) => site.eligibility !== "wanted" && site.pods.length > 0),
    numberReady: count(daemons, isPodReady),
    updatedNumberScheduled: count(daemons, (pod) => hashOf(pod) === hash),
    numberAvailable,
    numberUnavailable: wanted.length - numberAvailable,
  };
}

import { expectType } from "../../api/resource-type.ts";
import { parseTimeMs } from "../../api/time.ts";
import { type Namespace, type NamespaceCondition, Namespaces } from "../../api/types/core-v1.ts";
import { type Action, recheck, updateStatus } from "../../reconcile/actions.ts";
import { withCondition } from "../../rules/conditions.ts";
import { isClean, type Sweep } from "./sweep.ts";

export const CONTENT_FINALIZER = "kubernetes";

const SHORTEST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 60_000;

/** Reports what a sweep left, and lets the namespace go if that is nothing. */
export function plan(namespace: Namespace, sweep: Sweep, nowMs: number): Action[] {
  const before = namespace.status?.conditions ?? [];
  const conditions = conditionsAfter(sweep).reduce((all, each) => withCondition(all, each, nowMs), before);
  const next = (latest: Namespace): Action[] => [isClean(sweep) ? finalize(latest) : retry(latest, nowMs)];
  if (conditions === before) return next(namespace);
  const reported = { ...namespace, status: { phase: "Terminating", conditions } };
  return [updateStatus(Namespaces, reported, { onDone: (written) => next(expectType(Namespaces, written)) })];
}

function finalize(namespace: Namespace): Action {
  const finalizers = namespace.spec.finalizers?.filter((finalizer) => finalizer !== CONTENT_FINALIZER);
  return {
    type: "update",
    resource: Namespaces,
    subresource: "finalize",
    object: { ...namespace, spec: { finalizers } },
  };
}

/** The longer a namespace has been stuck, the less often it is swept: after 20 s, in another 10 s. */
function retry({ metadata }: Namespace, nowMs: number): Action {
  const stuckMs = nowMs - (parseTimeMs(metadata.deletionTimestamp) ?? nowMs);
  return recheck(nowMs + Math.min(Math.max(stuckMs / 2, SHORTEST_RETRY_MS), LONGEST_RETRY_MS));
}

type Wording = readonly [reason: string, message: string];

function condition(type: string, problems: readonly string[], bad: Wording, good: Wording): NamespaceCondition {
  if (problems.length === 0) return { type, status: "False", reason: good[0], message: good[1] };
  return { type, status: "True", reason: bad[0], message: `${bad[1]}: ${problems.toSorted().join(", ")}` };
}

function conditionsAfter({ remaining, discoveryFailures, deletionFailures }: Sweep): NamespaceCondition[] {
  const holders = new Map<string, number>();
  for (const { metadata } of remaining.flatMap(({ items }) => items)) {
    for (const finalizer of metadata.finalizers ?? []) holders.set(finalizer, (holders.get(finalizer) ?? 0) + 1);
  }
  return [
    condition(
      "NamespaceDeletionDiscoveryFailure",
      discoveryFailures,
      ["DiscoveryFailed", `Discovery failed for some groups, ${discoveryFailures.length} failing`],
      ["ResourcesDiscovered", "All resources successfully discovered"],
    ),
    {
      type: "NamespaceDeletionGroupVersionParsingFailure",
      status: "False",
      reason: "ParsedGroupVersions",
      message: "All legacy kube types successfully parsed",
    },
    condition(
      "NamespaceDeletionContentFailure",
      deletionFailures,
      ["ContentDeletionFailed", `Failed to delete all resource types, ${deletionFailures.length} remaining`],
      ["ContentDeleted", "All content successfully deleted, may be waiting on finalization"],
    ),
    condition(
      "NamespaceContentRemaining",
      remaining.map(({ type, items }) => `${type.plural}.${type.group} has ${items.length} resource instances`),
      ["SomeResourcesRemain", "Some resources are remaining"],
      ["ContentRemoved", "All content successfully removed"],
    ),
    condition(
      "NamespaceFinalizersRemaining",
      [...holders].map(([finalizer, count]) => `${finalizer} in ${count} resource instances`),
      ["SomeFinalizersRemain", "Some content in the namespace has finalizers remaining"],
      ["ContentHasNoFinalizers", "All content-preserving finalizers finished"],
    ),
  ];
}

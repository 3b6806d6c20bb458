import type { Cluster } from "../../api/fleet/cluster.ts";
import { isBeingDeleted } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import { deepEqual } from "../../api/values.ts";
import { findCondition, isConditionTrue } from "../../rules/conditions.ts";
import type { KindRef } from "../templates/reference.ts";

export function isReady(cluster: Cluster | undefined): boolean {
  return isConditionTrue(cluster?.status?.conditions, "Ready");
}

/** Since when the member has been as ready, or as unready, as it is now. */
export function readinessSinceMs(cluster: Cluster): number | undefined {
  return parseTimeMs(findCondition(cluster.status?.conditions, "Ready")?.lastTransitionTime);
}

/** Whether a change to a Cluster is more than new figures in its summaries, which come every second. */
export function isClusterNews(current: Cluster | undefined, previous: Cluster | undefined): boolean {
  if (current === undefined || previous === undefined) return true;
  const facts = (cluster: Cluster): unknown => [
    [cluster.metadata.labels, cluster.spec, cluster.status?.apiEnablements],
    [cluster.metadata.finalizers, isBeingDeleted(cluster), isReady(cluster)],
  ];
  return !deepEqual(facts(current), facts(previous));
}

export function serves({ status }: Cluster, { apiVersion, kind }: KindRef): boolean {
  const served = status?.apiEnablements?.find(({ groupVersion }) => groupVersion === apiVersion);
  return served?.resources?.some((resource) => resource.kind === kind) ?? false;
}

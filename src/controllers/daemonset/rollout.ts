import type { DaemonSet } from "../../api/types/apps-v1.ts";
import type { Pod } from "../../api/types/core-v1.ts";
import { resolveIntOrPercent } from "../../rules/rollout.ts";
import { count } from "../workloads/status.ts";

/** A node that may have a daemon, and the active pods that it is keeping. Both are there only during a surge. */
export type Post = {
  readonly nodeName: string;
  readonly isWanted: boolean;
  readonly oldPod: Pod | undefined;
  readonly newPod: Pod | undefined;
};

export type Moves = { readonly createOn: readonly string[]; readonly remove: readonly Pod[] };

type IsAvailable = (pod: Pod | undefined) => boolean;

export function usesSurge({ spec: { updateStrategy } }: DaemonSet): boolean {
  const maxSurge = updateStrategy?.rollingUpdate?.maxSurge ?? 0;
  return updateStrategy?.type !== "OnDelete" && resolveIntOrPercent(maxSurge, 100, "up") > 0;
}

/** The next moves of a rolling update. Percentages are of the nodes that want a daemon, and both round up. */
export function rollingMoves(set: DaemonSet, posts: readonly Post[], isAvailable: IsAvailable): Moves {
  const { type, rollingUpdate = {} } = set.spec.updateStrategy ?? {};
  if (type === "OnDelete") return { createOn: [], remove: [] };
  const desired = count(posts, (post) => post.isWanted);
  const isSurging = usesSurge(set);
  const limit = (isSurging ? rollingUpdate.maxSurge : rollingUpdate.maxUnavailable) ?? 1;
  const allowance = Math.max(resolveIntOrPercent(limit, desired, "up"), 1);
  return isSurging ? surge(posts, allowance, isAvailable) : replace(posts, allowance, isAvailable);
}

/** Deletes old pods, which leaves their nodes to be filled like any empty one. Broken ones cost nothing to delete. */
function replace(posts: readonly Post[], maxUnavailable: number, isAvailable: IsAvailable): Moves {
  const unavailable = count(posts, (post) => post.isWanted && !isAvailable(post.newPod ?? post.oldPod));
  const oldPods = posts.flatMap((post) => post.oldPod ?? []);
  const serving = oldPods.filter(isAvailable).slice(0, Math.max(maxUnavailable - unavailable, 0));
  return { createOn: [], remove: [...oldPods.filter((pod) => !isAvailable(pod)), ...serving] };
}

/** Starts a new pod beside an old one, and deletes the old one once the new is available. */
function surge(posts: readonly Post[], maxSurge: number, isAvailable: IsAvailable): Moves {
  const doubled = posts.filter((post) => post.oldPod && post.newPod);
  const replaced = doubled.filter((post) => isAvailable(post.newPod) || !isAvailable(post.oldPod));
  const outdated = posts.filter((post) => post.oldPod && !post.newPod);
  const waiting = outdated.filter((post) => post.isWanted);
  const broken = waiting.filter((post) => !isAvailable(post.oldPod));
  const room = Math.max(maxSurge - (doubled.length - replaced.length), 0);
  const next = waiting.filter((post) => isAvailable(post.oldPod)).slice(0, room);
  return {
    createOn: [...broken, ...next].map((post) => post.nodeName),
    remove: [...replaced, ...outdated.filter((post) => !post.isWanted)].flatMap((post) => post.oldPod ?? []),
  };
}

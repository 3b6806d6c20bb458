/** A count, such as 3, or a share of a total, such as `25%`. */
export type IntOrPercent = number | string;

/** How far a rollout may stray from the desired count, in pods. */
export type RolloutBounds = { readonly maxSurge: number; readonly maxUnavailable: number };

/** One version of a workload: a ReplicaSet or a ReplicationController. */
export type SetSize = {
  /** How many pods it has been asked for. */
  readonly replicas: number;
  readonly available: number;
  /** How many it has. Just after a scale-down this is more than `replicas`, and those pods still use up the surge. */
  readonly existing?: number;
};

export type Rollout = {
  readonly desired: number;
  readonly bounds: RolloutBounds;
  readonly newSet: SetSize;
  /** In the order in which they should shrink. */
  readonly oldSets: readonly SetSize[];
};

export type RolloutStep = { readonly newReplicas: number; readonly oldReplicas: readonly number[] };

export function replicasOf({ spec }: { readonly spec: { readonly replicas?: number } }): number {
  return spec.replicas ?? 1;
}

/** Reads `3` or `25%`, as a flag gives them. */
export function parseIntOrPercent(text: string): IntOrPercent | undefined {
  if (/^\d+$/.test(text)) return Number(text);
  return /^\d+%$/.test(text) ? text : undefined;
}

export function resolveIntOrPercent(value: IntOrPercent, total: number, round: "up" | "down"): number {
  if (typeof value === "number") return value;
  const share = (Number.parseInt(value, 10) * total) / 100;
  return round === "up" ? Math.ceil(share) : Math.floor(share);
}

/**
 * Rounds towards safety: 25% of 10 allows 3 extra pods and 2 missing ones.
 * If both come to zero nothing could ever move, so one pod may be missing.
 */
export function rolloutBounds(
  desired: number,
  limits: { readonly maxSurge?: IntOrPercent; readonly maxUnavailable?: IntOrPercent },
): RolloutBounds {
  const maxSurge = resolveIntOrPercent(limits.maxSurge ?? 0, desired, "up");
  const maxUnavailable = resolveIntOrPercent(limits.maxUnavailable ?? 0, desired, "down");
  const isStuck = maxSurge === 0 && maxUnavailable === 0;
  return { maxSurge, maxUnavailable: Math.min(isStuck ? 1 : maxUnavailable, desired) };
}

export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}

/**
 * The next size of every set. The changes are safe together and in any order.
 *
 * With 10 desired, a surge of 3 and 2 unavailable, there may be 13 pods and must be 8 available. From 10 old and
 * 0 new, the step is to 8 old and 3 new; once two old pods have gone it is to 8 and 5; then it waits for a new pod
 * to become available.
 */
export function rolloutStep(rollout: Rollout): RolloutStep {
  const newReplicas = grownSize(rollout);
  const newAvailable = Math.min(rollout.newSet.available, rollout.newSet.replicas, newReplicas);
  const neededFromOld = Math.max(rollout.desired - rollout.bounds.maxUnavailable - newAvailable, 0);
  return { newReplicas, oldReplicas: shrunkSizes(rollout.oldSets, neededFromOld) };
}

function grownSize({ desired, bounds, newSet, oldSets }: Rollout): number {
  const oldPods = sum(oldSets.map(({ replicas, existing = 0 }) => Math.max(replicas, existing)));
  const room = desired + bounds.maxSurge - oldPods;
  return Math.min(Math.max(newSet.replicas, room), desired);
}

/** Leaves `needed` replicas in all. Unavailable ones go first, since losing them costs nothing. */
function shrunkSizes(sets: readonly SetSize[], needed: number): number[] {
  let excess = Math.max(sum(sets.map((set) => set.replicas)) - needed, 0);
  const take = (atMost: number): number => {
    const taken = Math.min(Math.max(atMost, 0), excess);
    excess -= taken;
    return taken;
  };
  const withoutUnavailable = sets.map(({ replicas, available }) => replicas - take(replicas - available));
  return withoutUnavailable.map((replicas) => replicas - take(replicas));
}

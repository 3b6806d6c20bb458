import { formatTime } from "../api/time.ts";
import { deepEqual } from "../api/values.ts";

/** What the conditions of every kind have in common. */
export type AnyCondition = {
  readonly type: string;
  readonly status: string;
  readonly lastTransitionTime?: string | null;
};

type Conditions<C> = readonly C[] | null | undefined;

export function findCondition<C extends AnyCondition>(conditions: Conditions<C>, type: string): C | undefined {
  return conditions?.find((condition) => condition.type === type);
}

export function isConditionTrue(conditions: Conditions<AnyCondition>, type: string): boolean {
  return findCondition(conditions, type)?.status === "True";
}

/**
 * Sets one condition, in its old place or at the end. Its lastTransitionTime moves only when its status does,
 * whatever time the given one carries. Returns the same array if nothing changes.
 */
export function withCondition<C extends AnyCondition>(
  conditions: Conditions<C>,
  condition: C,
  nowMs: number,
): readonly C[] {
  const all = conditions ?? [];
  const existing = findCondition(all, condition.type);
  const keptTime = existing?.status === condition.status ? existing.lastTransitionTime : undefined;
  const stamped = { ...condition, lastTransitionTime: keptTime ?? formatTime(nowMs) };
  if (existing === undefined) return [...all, stamped];
  return deepEqual(existing, stamped) ? all : all.map((each) => (each === existing ? stamped : each));
}

/** Returns the same array if the condition is not there, and undefined, as the API stores it, if none is left. */
export function withoutCondition<C extends AnyCondition>(
  conditions: Conditions<C>,
  type: string,
): readonly C[] | undefined {
  if (!conditions || findCondition(conditions, type) === undefined) return conditions ?? undefined;
  const others = conditions.filter((condition) => condition.type !== type);
  return others.length > 0 ? others : undefined;
}

import { stringifyJson } from "../json.ts";
import { isRecord, own } from "../values.ts";

/** What tells one item of a merged list from another: its merge key, or its whole value if it is a scalar. */
export type Identify = (item: unknown) => string;

export function identifyBy(mergeKey: string | undefined): Identify {
  return (item) => stringifyJson(mergeKey !== undefined && isRecord(item) ? own(item, mergeKey) : item);
}

/** Where each identity first appears. */
export function positionsOf(items: readonly unknown[], identify: Identify): Map<string, number> {
  const positions = new Map<string, number>();
  items.forEach((item, index) => {
    const identity = identify(item);
    if (!positions.has(identity)) positions.set(identity, index);
  });
  return positions;
}

/**
 * Orders a merged list. The items that the patch names come in the patch's order, and each of the others stays
 * ahead of the named item that it used to precede. So a patch of [c, new] turns [a, c, b] into [a, c, new, b], and
 * a patch of [new] alone turns it into [new, a, c, b].
 */
export function orderItems(
  merged: readonly unknown[],
  orders: { readonly patch: readonly unknown[]; readonly live: readonly unknown[] },
  identify: Identify,
): unknown[] {
  const inPatch = positionsOf(orders.patch, identify);
  const inLive = positionsOf(orders.live, identify);
  const placed = merged.map((item) => {
    const identity = identify(item);
    return { item, patchAt: inPatch.get(identity) ?? -1, liveAt: inLive.get(identity) ?? -1 };
  });
  const named = placed.filter(({ patchAt }) => patchAt >= 0).sort((a, b) => a.patchAt - b.patchAt);
  const others = placed.filter(({ patchAt }) => patchAt < 0).sort((a, b) => a.liveAt - b.liveAt);

  const ordered: unknown[] = [];
  let next = 0;
  for (const { item, liveAt } of named) {
    for (let other = others[next]; other !== undefined && other.liveAt < liveAt; other = others[++next]) {
      ordered.push(other.item);
    }
    ordered.push(item);
  }
  return ordered.concat(others.slice(next).map(({ item }) => item));
}

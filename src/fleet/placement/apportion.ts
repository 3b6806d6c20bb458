/** The Sainte-Laguë (Webster) method, by which every proportional split is made. */
import { sum } from "../../rules/rollout.ts";

export type Share = {
  readonly name: string;
  /** A whole number. A share that weighs nothing gets only its minimum. */
  readonly weight: number;
  readonly min?: number;
  readonly max?: number;
};

type Tally = Required<Share> & { given: number };

const FNV_OFFSET_BASIS = 0x811c9dc5;
const FNV_PRIME = 0x01000193;
/** Up to this many replicas are simply dealt one by one. */
const FEW_REPLICAS = 256;
/** Enough to tell one replica in 2^31 apart, at weights up to 2^63. */
const BISECTIONS = 128;

export function compareNames(a: { readonly name: string }, b: { readonly name: string }): number {
  return Number(a.name > b.name) - Number(a.name < b.name);
}

/** Half of all workloads break ties from the other end, so that no cluster collects every odd replica. */
function prefersLastName(uid: string): boolean {
  const hash = Buffer.from(uid).reduce((value, byte) => Math.imul(value ^ byte, FNV_PRIME), FNV_OFFSET_BASIS);
  return (hash & 1) === 1;
}

/** Compares weight / (2 × given + 1) exactly, by cross-multiplying. A tie goes to the one given fewer. */
function isMoreDeserving(a: Tally, b: Tally): boolean {
  const lead = BigInt(a.weight) * BigInt(2 * b.given + 1) - BigInt(b.weight) * BigInt(2 * a.given + 1);
  return lead === 0n ? a.given < b.given : lead > 0n;
}

/**
 * Skips most of the dealing. The method comes to rounding weight × rate at a rate that makes the sum right, so this
 * finds that rate and stops one short of each result, leaving the ties to be dealt exactly.
 */
function giveHeadStart(total: number, tallies: readonly Tally[]): void {
  const countAt = ({ weight, min, max }: Tally, rate: number): number =>
    Math.max(min, Math.min(max, Math.round(weight * rate)));
  let low = 0;
  let high = total + 1;
  for (let step = 0; step < BISECTIONS; step++) {
    const rate = (low + high) / 2;
    if (sum(tallies.map((tally) => countAt(tally, rate))) <= total) low = rate;
    else high = rate;
  }
  for (const tally of tallies) tally.given = Math.max(tally.min, countAt(tally, low) - 1);
}

/**
 * Starts each share at its minimum, then deals the rest one at a time to the highest weight / (2 × given + 1) that is
 * below its maximum. Weights 1, 2 and 4 split 10 as 1, 3 and 6. What the maximums leave no place for is not dealt.
 */
export function splitByWeight(total: number, shares: readonly Share[], uid: string): Map<string, number> {
  const tallies: Tally[] = shares
    .map(({ name, weight, min = 0, max = total }) => ({ name, weight, min, max, given: min }))
    .sort(compareNames);
  if (prefersLastName(uid)) tallies.reverse();
  if (total > FEW_REPLICAS) giveHeadStart(total, tallies);

  for (let left = total - sum(tallies.map(({ given }) => given)); left > 0; left--) {
    let next: Tally | undefined;
    for (const tally of tallies) {
      const isOpen = tally.weight > 0 && tally.given < tally.max;
      if (isOpen && (next === undefined || isMoreDeserving(tally, next))) next = tally;
    }
    if (next === undefined) break;
    next.given++;
  }
  return new Map(tallies.sort(compareNames).map(({ name, given }) => [name, given]));
}

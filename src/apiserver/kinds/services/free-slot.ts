import { type Random, randomBelow } from "../../../environment/random.ts";

const SMALLEST_RESERVE = 16;

export type Slots = {
  readonly count: number;
  /** How many of the lowest slots to leave for those who ask for one by number, while any other is free. */
  readonly reserve: number;
  isFree(slot: number): boolean;
};

/** Starts at a random slot, so that a number that was just released is unlikely to be reused at once. */
export function findFreeSlot({ count, reserve, isFree }: Slots, random: Random): number | undefined {
  const search = (first: number, size: number): number | undefined => {
    const start = randomBelow(random, size);
    for (let step = 0; step < size; step++) {
      const slot = first + ((start + step) % size);
      if (isFree(slot)) return slot;
    }
    return undefined;
  };
  const reserved = Math.min(Math.max(Math.floor(reserve), SMALLEST_RESERVE), count);
  return search(reserved, count - reserved) ?? search(0, reserved);
}

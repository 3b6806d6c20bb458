import { randomUUID } from "node:crypto";

/** Randomness for names, ids and jitter. Keys and tokens use `node:crypto` directly. */
export interface Random {
  /** From 0 up to, but not including, 1. */
  fraction(): number;
  uuid(): string;
}

export const systemRandom: Random = { fraction: Math.random, uuid: () => randomUUID() };

/** The same seed always gives the same sequence. */
export function seededRandom(seed: number): Random {
  let counter = seed >>> 0;
  const fraction = (): number => {
    // Step by the golden ratio, then scramble the bits with two multiply-and-shift rounds.
    counter = (counter + 0x9e3779b9) >>> 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
  const hexDigit = (): string => Math.floor(fraction() * 16).toString(16);
  return { fraction, uuid: () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, hexDigit) };
}

export function randomBelow(random: Random, limit: number): number {
  return Math.floor(random.fraction() * limit);
}

/** The letters of generated names. There are no vowels, so a suffix never spells a word. */
export const NAME_ALPHABET = "bcdfghjklmnpqrstvwxz2456789";

export function randomSuffix(random: Random, length = 5): string {
  let suffix = "";
  while (suffix.length < length) suffix += NAME_ALPHABET.charAt(randomBelow(random, NAME_ALPHABET.length));
  return suffix;
}

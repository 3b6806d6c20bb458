import type { Image } from "../runtimes/runtime.ts";

export type KnownImage = Image & { readonly firstSeenMs: number; readonly lastUsedMs: number };
export type Space = { readonly capacityBytes: number; readonly availableBytes: number };

/** With 85 and 80, a disk of 100 GB that has 12 GB left is 88% full, and 8 GB have to go. */
export function bytesToFree({ capacityBytes, availableBytes }: Space, highPercent: number, lowPercent: number): number {
  const usedPercent = 100 - (availableBytes * 100) / capacityBytes;
  if (highPercent >= 100 || !(usedPercent >= highPercent)) return 0;
  return Math.ceil((capacityBytes * (100 - lowPercent)) / 100 - availableBytes);
}

/** The images that may be removed, least recently used first. A tag can move, so `neededIds` holds ids. */
export function removableImages(
  images: readonly KnownImage[],
  neededIds: ReadonlySet<string | undefined>,
  youngAfterMs: number,
): KnownImage[] {
  return images
    .filter(({ id, isPinned, firstSeenMs }) => !neededIds.has(id) && !isPinned && firstSeenMs <= youngAfterMs)
    .sort((a, b) => a.lastUsedMs - b.lastUsedMs || a.firstSeenMs - b.firstSeenMs);
}

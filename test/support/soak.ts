/** `npm run soak` sets this, and the long tests then run at their full counts instead of a sample. */
export const isSoak = process.env.FLOTILLA_SOAK === "1";

export function amount({ sample, full }) {
  return isSoak ? full : sample;
}

/** Chooses the moments, victims and damage. FLOTILLA_SOAK_SEED tries others. */
export const SOAK_SEED = Number(process.env.FLOTILLA_SOAK_SEED ?? 1);

export const SOAK_TIMEOUT_MS = amount({ sample: 240_000, full: 3_600_000 });

/** Prints what a run measured. */
export function report(name, figures) {
  process.stdout.write(`${name} (seed ${SOAK_SEED}): ${JSON.stringify(figures)}\n`);
}

/** Keys are the one thing that no seed decides. */
const KEY_MATERIAL = /-----BEGIN [^"]*|"LS0tLS1CRUdJTi[^"]*/g;

function contentOf({ metadata: { managedFields, ...metadata }, ...rest }) {
  return JSON.stringify({ metadata, ...rest }).replace(KEY_MATERIAL, "…");
}

/** One line for each thing that happened, with the whole object for each commit. */
export function traceLines({ trace }) {
  return trace.map(({ atMs, text, object }) => {
    const line = `${(atMs / 1000).toFixed(3).padStart(8)} ${text}`;
    return object ? `${line} ${contentOf(object)}` : line;
  });
}

export function describeFailure(seed, { failure }) {
  return `Seed ${seed} failed ${failure}\n  Replay it: node test/simulation/run.mjs ${seed} --trace`;
}

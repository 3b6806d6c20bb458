// On Node 20, an object that starts as `{ ...other }` and then gains a field gets a hidden class of its own, every
// time. That costs memory for each stored object, and defeats the inline caches of all the code that reads it.
// An object that starts empty shares its classes as usual, so the bundle says `{ ...null, ...other }`.
import { readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";

/** The bundler turns this into `null` where it is code. Anywhere else it stays, and gives the mistake away. */
const MARKER = "__NOTHING_TO_SPREAD__";
/** Leaves comment lines alone. The formatter puts white space after the brace of every object. */
const LEADING_SPREAD = /\{(?=\s+\.\.\.)(?<!^\s*(?:\/?\*|\/\/).*)/gm;

/** An esbuild plugin. */
export const stableShapes = {
  name: "stable-shapes",
  setup({ initialOptions, onLoad, onEnd }) {
    initialOptions.define = { ...initialOptions.define, [MARKER]: "null" };
    onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      return { contents: source.replace(LEADING_SPREAD, `{ ...${MARKER},`), loader: "ts" };
    });
    onEnd(({ errors }) => {
      if (errors.length > 0) return undefined;
      const { outdir } = initialOptions;
      const spoiled = readdirSync(outdir).filter(
        (name) => /\.c?js$/.test(name) && readFileSync(join(outdir, name), "utf8").includes(MARKER),
      );
      return { errors: spoiled.map((name) => ({ text: `In ${name}, text was taken for a spread: see ${MARKER}` })) };
    });
  },
};

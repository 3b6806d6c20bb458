import fc from "fast-check";
import { ApiError } from "../../src/api/errors.ts";
import { deepFreeze } from "../../src/api/values.ts";

const AWKWARD_TEXT = "yes n ~ 0644 0o7 0X1 1e3 1_ 12:30 2030-01-01 << - --- #".split(" ");
const keys = fc.constantFrom("a", "b", "c", "", "__proto__", "constructor", "a/b~c", "<<", "on", "1");

const scalars = fc.oneof(
  fc.constantFrom(null, true, false, 0.5, 1e21, -1e-7, "a\n b\n", " \n", "\t\u2028\u0085", ...AWKWARD_TEXT),
  fc.string({ maxLength: 8 }),
  fc.integer(),
  fc.bigInt({ min: 2n ** 53n, max: 2n ** 63n - 1n }),
);

function recordsOf(values) {
  return fc.array(fc.tuple(keys, values), { maxLength: 4 }).map((entries) => Object.fromEntries(entries));
}

function valuesOf(depth) {
  if (depth === 0) return scalars;
  const inner = valuesOf(depth - 1);
  return fc.oneof(scalars, fc.array(inner, { maxLength: 3 }), recordsOf(inner));
}

/** Frozen JSON values, rich in what codecs get wrong: big integers, inherited key names, text that looks typed. */
export const jsonValues = valuesOf(3).map(deepFreeze);
export const jsonRecords = recordsOf(valuesOf(2)).map(deepFreeze);

/** Texts with a few characters cut out or syntax put in. */
export function mutated(texts) {
  const syntax = fc.constantFrom("", "&a ", "*a", "<<: ", "!!int ", "\n---\n", ...`{}[]"'\\:,#|>-?%\t\n\r\0 `);
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(2), syntax), { minLength: 1, maxLength: 4 });
  return fc.tuple(texts, edits).map(([original, changes]) =>
    changes.reduce((text, [position, cut, inserted]) => {
      const at = position % (text.length + 1);
      return text.slice(0, at) + inserted + text.slice(at + cut);
    }, original),
  );
}

/** What an action returns, or the code of the ApiError that it throws. Any other error is passed on. */
export function resultOrRefusal(action) {
  try {
    return { result: action() };
  } catch (error) {
    if (error instanceof ApiError) return { code: error.code };
    throw error;
  }
}

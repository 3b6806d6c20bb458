import { exactNumber } from "../json.ts";

export type Scalar = string | number | bigint | boolean | null;

function spellings(words: readonly string[], value: Scalar): [string, Scalar][] {
  return words
    .flatMap((word) => [word, word.toUpperCase(), word.replace(/[a-z]/, (letter) => letter.toUpperCase())])
    .map((word) => [word, value]);
}

const WORDS = new Map<string, Scalar>([
  ...spellings(["", "~", "null"], null),
  ...spellings(["y", "yes", "on", "true"], true),
  ...spellings(["n", "no", "off", "false"], false),
  ...spellings([".inf", "+.inf"], Number.POSITIVE_INFINITY),
  ...spellings(["-.inf"], Number.NEGATIVE_INFINITY),
  ...spellings([".nan"], Number.NaN),
  [".NaN", Number.NaN],
]);

const STARTS_LIKE_NUMBER = /^[-+.\d]/;
const INTEGER = /^([-+]?)(0x[\da-f]{1,64}|0o?[0-7]{1,64}|0b[01]{1,64}|[1-9]\d{0,19})$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

/**
 * What an unquoted scalar means to kubectl: YAML 1.1's booleans and octals (`no` is false, `0644` is 420), but not
 * its base-60 numbers or its dates (`12:30` and `2030-01-01` are text).
 */
export function resolvePlain(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!STARTS_LIKE_NUMBER.test(text) || text.startsWith("._")) return text;
  const digits = text.replaceAll("_", "");
  return resolveInteger(digits) ?? resolveFloat(digits) ?? text;
}

function resolveInteger(digits: string): number | bigint | undefined {
  const [, sign, body] = INTEGER.exec(digits) ?? [];
  if (body === undefined) return undefined;
  const magnitude = BigInt(body.replace(/^0(?=\d)/, "0o"));
  if (magnitude >= 2n ** 64n) return undefined;
  return exactNumber(String(sign === "-" ? -magnitude : magnitude));
}

function resolveFloat(digits: string): number | bigint | undefined {
  const value = FLOAT.test(digits) ? Number(digits) : Number.NaN;
  return Number.isFinite(value) ? exactNumber(String(value)) : undefined;
}

/** The value of a scalar with a standard tag such as `!!int`, or undefined if it is not of that type. */
export function resolveTagged(type: string, text: string): Scalar | undefined {
  const plain = resolvePlain(text);
  switch (type) {
    case "null":
      return plain === null ? plain : undefined;
    case "bool":
      return typeof plain === "boolean" ? plain : undefined;
    case "int":
      return typeof plain === "bigint" || Number.isInteger(plain) ? plain : undefined;
    case "float":
      return typeof plain === "bigint" || typeof plain === "number" ? plain : undefined;
    case "binary":
      return /^[A-Za-z\d+/\r\n]*[=\r\n]{0,4}$/.test(text) ? Buffer.from(text, "base64").toString() : undefined;
    default:
      return text;
  }
}

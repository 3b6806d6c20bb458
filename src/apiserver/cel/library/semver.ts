import { order } from "../compare.ts";
import { type Overload, overload, SCANS } from "../overload.ts";
import { fail, Opaque } from "../values.ts";

const TYPE = "kubernetes.Semver";
const VERSION = /^(\d{1,19})\.(\d{1,19})\.(\d{1,19})(?:-([\da-z.-]+))?(?:\+([\da-z.-]+))?$/i;

type Identifier = bigint | string;

class Version extends Opaque {
  readonly typeName = TYPE;
  readonly numbers: readonly bigint[];
  readonly preRelease: readonly Identifier[];

  constructor(numbers: readonly bigint[], preRelease: readonly Identifier[]) {
    super();
    this.numbers = numbers;
    this.preRelease = preRelease;
  }

  get identity(): string {
    return [...this.numbers, ...this.preRelease].join(".");
  }
}

export function semverLibrary(): Overload[] {
  const expectVersion = (text: string, normalizes?: boolean): Version =>
    parseVersion(text, normalizes) ?? fail(`${JSON.stringify(text)} is not a semantic version`);
  const isVersion = (text: string, normalizes?: boolean): boolean => parseVersion(text, normalizes) !== undefined;
  return [
    ...["string", "string, bool"].flatMap((parameters) => [
      overload(`semver(${parameters}): ${TYPE}`, expectVersion, SCANS),
      overload(`isSemver(${parameters}): bool`, isVersion, SCANS),
    ]),
    ...["major", "minor", "patch"].map((name, index) =>
      overload(`.${name}(${TYPE}): int`, ({ numbers }: Version) => numbers[index] ?? 0n),
    ),
    overload(`.isGreaterThan(${TYPE}, ${TYPE}): bool`, (a: Version, b: Version) => precedence(a, b) > 0),
    overload(`.isLessThan(${TYPE}, ${TYPE}): bool`, (a: Version, b: Version) => precedence(a, b) < 0),
    overload(`.compareTo(${TYPE}, ${TYPE}): int`, (a: Version, b: Version) => BigInt(Math.sign(precedence(a, b)))),
  ];
}

/** `v01.2` becomes `1.2.0`. */
function normalized(text: string): string {
  const [major = "", minor = "0", ...rest] = text.replace(/^v/, "").split(".");
  return [major, minor, rest.length > 0 ? rest.join(".") : "0"].map((part) => part.replace(/^0+(?=\d)/, "")).join(".");
}

function parseVersion(text: string, normalizes = false): Version | undefined {
  const match = VERSION.exec(normalizes ? normalized(text) : text);
  if (match === null) return undefined;
  const numbers = match.slice(1, 4);
  const [preRelease = [], build = []] = match.slice(4).map((part: string | undefined) => part?.split("."));
  if ([...numbers, ...preRelease].some((part) => /^0\d+$/.test(part))) return undefined;
  if (preRelease.includes("") || build.includes("")) return undefined;
  const identifiers = preRelease.map((part) => (/^\d{1,19}$/.test(part) ? BigInt(part) : part));
  return new Version(numbers.map(BigInt), identifiers);
}

function precedence(a: Version, b: Version): number {
  const isRelease = ({ preRelease }: Version): number => Number(preRelease.length === 0);
  return compareParts(a.numbers, b.numbers) || isRelease(a) - isRelease(b) || compareParts(a.preRelease, b.preRelease);
}

/** Numbers come before words, and a list before any that extends it. */
function compareParts(a: readonly Identifier[], b: readonly Identifier[]): number {
  for (const [index, left] of a.entries()) {
    const right = b[index];
    if (right === undefined) return 1;
    if (typeof left !== typeof right) return typeof left === "bigint" ? -1 : 1;
    if (left !== right) return order(left, right);
  }
  return a.length - b.length;
}

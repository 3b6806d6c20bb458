import { badRequest } from "./errors.ts";

/** How a quantity is written: `1500M`, `1536Mi` or `15e8`. Sums keep the format of their first non-zero term. */
export type QuantityFormat = "DecimalSI" | "BinarySI" | "DecimalExponent";

export const MALFORMED_QUANTITY =
  "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'";

const SYNTAX = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|[eE]([+-]?\d{1,10})|([numkMGTPE]?))$/;
const DECIMAL_SUFFIXES = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const NANO_EXPONENT = -9;
const NANOS_PER_MILLI = 1_000_000n;
const NANOS_PER_UNIT = 1_000_000_000n;
const MAX_BINARY_NANOS = (2n ** 63n - 1n) * NANOS_PER_UNIT;
const MAX_TEXT_LENGTH = 256;
/** Arithmetic treats larger powers of ten as this one, so that `1e999999999` costs no more than any other. */
const MAX_EXPONENT = 512;
const MAX_CACHED = 2048;

/** A quantity's text, taken apart. `1.5Gi` has whole `1`, fraction `5` and exponent 30 (of two, being binary). */
type Written = {
  readonly negative: boolean;
  readonly whole: string;
  readonly fraction: string;
  readonly exponent: number;
  readonly format: QuantityFormat;
};

/** Quantities are immutable and a cluster uses few distinct ones. The cache is emptied when it is full. */
const parsed = new Map<string, Quantity>();

/** An exact amount, to nine decimal places. Finer amounts are rounded away from zero. */
export class Quantity {
  static readonly ZERO: Quantity = new Quantity(0n, "DecimalSI");

  readonly nanos: bigint;
  readonly format: QuantityFormat;
  #text: string | undefined;
  #millis: number | undefined;
  #units: number | undefined;

  private constructor(nanos: bigint, format: QuantityFormat, text?: string) {
    this.nanos = nanos;
    this.format = format;
    this.#text = text;
  }

  static tryParse(text: string): Quantity | undefined {
    const cached = parsed.get(text);
    if (cached !== undefined) return cached;
    const written = takeApart(text);
    if (written === undefined) return undefined;
    const quantity = new Quantity(nanosOf(written), written.format, fixedText(text, written));
    if (parsed.size >= MAX_CACHED) parsed.clear();
    parsed.set(text, quantity);
    return quantity;
  }

  static parse(text: string): Quantity {
    const quantity = Quantity.tryParse(text);
    if (quantity === undefined) throw badRequest(MALFORMED_QUANTITY);
    return quantity;
  }

  /** A fractional count is rounded up. */
  static fromUnits(units: number | bigint, format: QuantityFormat = "DecimalSI"): Quantity {
    return new Quantity(wholeNumber(units) * NANOS_PER_UNIT, format);
  }

  static fromMillis(millis: number | bigint, format: QuantityFormat = "DecimalSI"): Quantity {
    return new Quantity(wholeNumber(millis) * NANOS_PER_MILLI, format);
  }

  add(other: Quantity): Quantity {
    return new Quantity(this.nanos + other.nanos, this.isZero() ? other.format : this.format);
  }

  subtract(other: Quantity): Quantity {
    return new Quantity(this.nanos - other.nanos, this.isZero() ? other.format : this.format);
  }

  /** A fractional factor counts to nine decimal places. */
  multiply(factor: number | bigint): Quantity {
    if (typeof factor === "bigint" || Number.isInteger(factor)) {
      return new Quantity(this.nanos * BigInt(factor), this.format);
    }
    const factorNanos = BigInt(Math.round(factor * Number(NANOS_PER_UNIT)));
    return new Quantity(divideAwayFromZero(this.nanos * factorNanos, NANOS_PER_UNIT), this.format);
  }

  negate(): Quantity {
    return new Quantity(-this.nanos, this.format);
  }

  /** Rounds away from zero to thousandths, as the API server does to the amounts in a resource list. */
  roundUpToMillis(): Quantity {
    if (this.nanos % NANOS_PER_MILLI === 0n) return this;
    return Quantity.fromMillis(divideAwayFromZero(this.nanos, NANOS_PER_MILLI), this.format);
  }

  compare(other: Quantity): -1 | 0 | 1 {
    if (this.nanos === other.nanos) return 0;
    return this.nanos < other.nanos ? -1 : 1;
  }

  sign(): -1 | 0 | 1 {
    return this.compare(Quantity.ZERO);
  }

  isZero(): boolean {
    return this.nanos === 0n;
  }

  isInteger(): boolean {
    return this.nanos % NANOS_PER_UNIT === 0n;
  }

  /** Thousandths, rounded away from zero. */
  toMillis(): number {
    this.#millis ??= Number(divideAwayFromZero(this.nanos, NANOS_PER_MILLI));
    return this.#millis;
  }

  /** Whole units, rounded away from zero. */
  toUnits(): number {
    this.#units ??= Number(this.toBigInt());
    return this.#units;
  }

  /** Whole units, rounded away from zero, and exact beyond 2^53. */
  toBigInt(): bigint {
    return divideAwayFromZero(this.nanos, NANOS_PER_UNIT);
  }

  /** The nearest double. */
  toNumber(): number {
    return Number(`${this.nanos}e${NANO_EXPONENT}`);
  }

  toString(): string {
    this.#text ??= formatNanos(this.nanos, this.format);
    return this.#text;
  }
}

/** The form in which the API stores a quantity (`0.5` is `500m`), or undefined if the text is not one. */
export function canonicalQuantity(text: string): string | undefined {
  return Quantity.tryParse(text)?.toString();
}

export function toMillis(text: string): number {
  return Quantity.parse(text).toMillis();
}

export function toUnits(text: string): number {
  return Quantity.parse(text).toUnits();
}

export function formatMillis(millis: number): string {
  return Quantity.fromMillis(millis).toString();
}

export function formatBytes(bytes: number): string {
  return Quantity.fromUnits(bytes, "BinarySI").toString();
}

function wholeNumber(value: number | bigint): bigint {
  return typeof value === "bigint" ? value : BigInt(Math.ceil(value));
}

function divideAwayFromZero(dividend: bigint, divisor: bigint): bigint {
  const carry = dividend < 0n ? 1n - divisor : divisor - 1n;
  return (dividend + carry) / divisor;
}

function takeApart(text: string): Written | undefined {
  const match = text === "" || text.length > MAX_TEXT_LENGTH ? null : SYNTAX.exec(text);
  if (match === null) return undefined;
  const [, sign, digits = "", fraction = "", binarySuffix, exponent, decimalSuffix = ""] = match;
  const number = { negative: sign === "-", whole: digits.replace(/^0+/, "") || "0", fraction };
  if (binarySuffix !== undefined) {
    return { ...number, format: "BinarySI", exponent: 10 * BINARY_SUFFIXES.indexOf(binarySuffix) };
  }
  if (exponent !== undefined) return { ...number, format: "DecimalExponent", exponent: Number(exponent) };
  return { ...number, format: "DecimalSI", exponent: NANO_EXPONENT + 3 * DECIMAL_SUFFIXES.indexOf(decimalSuffix) };
}

function nanosOf({ negative, whole, fraction, exponent, format }: Written): bigint {
  const isBinary = format === "BinarySI";
  const digits = BigInt(whole + fraction) << BigInt(isBinary ? exponent : 0);
  const shift = (isBinary ? 0 : exponent) - fraction.length - NANO_EXPONENT;
  const scale = 10n ** BigInt(Math.min(Math.abs(shift), MAX_EXPONENT));
  const exact = shift >= 0 ? digits * scale : divideAwayFromZero(digits, scale);
  const nanos = isBinary && exact > MAX_BINARY_NANOS ? MAX_BINARY_NANOS : exact;
  return negative ? -nanos : nanos;
}

/** The text of a parsed quantity, where it cannot be worked out from the amount. */
function fixedText(text: string, written: Written): string | undefined {
  if (looksCanonical(written)) return text;
  const { negative, whole, fraction, exponent, format } = written;
  if (exponent < MAX_EXPONENT + NANO_EXPONENT) return undefined;
  const digits = BigInt(whole + fraction);
  return formatDecimal(negative ? -digits : digits, exponent - fraction.length, format);
}

/**
 * Kubernetes keeps the text of a quantity that passes a quick test for being canonical, though some that pass
 * are not: `+1`, `01` and `1.500` all stay as written, where `1.5` becomes `1500m`.
 */
function looksCanonical({ whole, fraction, exponent, format }: Written): boolean {
  if (format === "BinarySI") {
    const maxDigits = 14 - (exponent * 3) / 10;
    return fraction === "" && whole.length <= maxDigits && Number(whole) % 8 !== 0;
  }
  const digits = whole + fraction;
  const scale = exponent - fraction.length;
  return digits.length <= 18 && scale >= NANO_EXPONENT && scale % 3 === 0 && whole !== "0" && !digits.endsWith("000");
}

function formatNanos(nanos: bigint, format: QuantityFormat): string {
  let units = nanos / NANOS_PER_UNIT;
  const suitsBinary = format === "BinarySI" && nanos % NANOS_PER_UNIT === 0n && (units >= 1024n || units <= -1024n);
  if (!suitsBinary) return formatDecimal(nanos, NANO_EXPONENT, format);
  let power = 0;
  for (; units % 1024n === 0n && power < BINARY_SUFFIXES.length - 1; power++) units /= 1024n;
  return `${units}${BINARY_SUFFIXES[power]}`;
}

/** Writes digits × 10^exponent as a whole number and the largest power of a thousand that allows it. */
function formatDecimal(digits: bigint, exponent: number, format: QuantityFormat): string {
  if (digits === 0n) return "0";
  const allDigits = digits.toString();
  const significant = allDigits.replace(/0+$/, "");
  const exactExponent = exponent + allDigits.length - significant.length;
  const thousandsExponent = 3 * Math.floor(exactExponent / 3);
  const mantissa = significant + "0".repeat(exactExponent - thousandsExponent);
  if (thousandsExponent === 0) return mantissa;
  const suffix = format === "DecimalExponent" ? undefined : DECIMAL_SUFFIXES[(thousandsExponent - NANO_EXPONENT) / 3];
  return mantissa + (suffix ?? `e${thousandsExponent}`);
}

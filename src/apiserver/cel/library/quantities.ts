import { MALFORMED_QUANTITY, Quantity } from "../../../api/quantity.ts";
import { type Overload, overload, SCANS } from "../overload.ts";
import { fail, Opaque } from "../values.ts";

const NANOS_PER_UNIT = 1_000_000_000n;
const TYPE = "kubernetes.Quantity";

/** Its identity is in billionths. */
class Amount extends Opaque {
  readonly typeName = TYPE;
  readonly identity: bigint;

  constructor(nanos: bigint) {
    super();
    this.identity = nanos;
  }

  get integer(): bigint | undefined {
    const units = this.identity / NANOS_PER_UNIT;
    return BigInt.asIntN(64, units) * NANOS_PER_UNIT === this.identity ? units : undefined;
  }
}

export function quantityLibrary(): Overload[] {
  return [
    overload(`quantity(string): ${TYPE}`, parseAmount, SCANS),
    overload("isQuantity(string): bool", (text: string) => Quantity.tryParse(text) !== undefined, SCANS),
    overload(`sign(${TYPE}): int`, ({ identity }: Amount) => signOf(identity)),
    overload(`.isInteger(${TYPE}): bool`, ({ integer }: Amount) => integer !== undefined),
    overload(`.asInteger(${TYPE}): int`, ({ integer }: Amount) => integer ?? fail("cannot convert value to integer")),
    overload(`.asApproximateFloat(${TYPE}): double`, ({ identity }: Amount) => Number(`${identity}e-9`)),
    overload(`.add(${TYPE}, ${TYPE}): ${TYPE}`, (a: Amount, b: Amount) => new Amount(a.identity + b.identity)),
    overload(`.sub(${TYPE}, ${TYPE}): ${TYPE}`, (a: Amount, b: Amount) => new Amount(a.identity - b.identity)),
    overload(`.add(${TYPE}, int): ${TYPE}`, (a: Amount, b: bigint) => new Amount(a.identity + b * NANOS_PER_UNIT)),
    overload(`.sub(${TYPE}, int): ${TYPE}`, (a: Amount, b: bigint) => new Amount(a.identity - b * NANOS_PER_UNIT)),
    overload(`.isGreaterThan(${TYPE}, ${TYPE}): bool`, (a: Amount, b: Amount) => a.identity > b.identity),
    overload(`.isLessThan(${TYPE}, ${TYPE}): bool`, (a: Amount, b: Amount) => a.identity < b.identity),
    overload(`.compareTo(${TYPE}, ${TYPE}): int`, (a: Amount, b: Amount) => signOf(a.identity - b.identity)),
  ];
}

function parseAmount(text: string): Amount {
  return new Amount((Quantity.tryParse(text) ?? fail(MALFORMED_QUANTITY)).nanos);
}

function signOf(value: bigint): bigint {
  return BigInt(Math.sign(Number(value)));
}

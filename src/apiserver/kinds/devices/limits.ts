/** Every list, name and blob of the device API has a bound, so that an allocation stays cheap to compute. */
import { invalid, required, tooLong } from "../../../api/field-errors.ts";
import { stringifyJson } from "../../../api/json.ts";
import { dnsSubdomainProblems } from "../../../api/names.ts";
import { isRecord } from "../../../api/values.ts";
import { validateCsiDriverName } from "../pods/spec/drivers.ts";
import { bounded } from "../shapes.ts";
import {
  duplicates,
  each,
  type FieldErrors,
  invalidIf,
  present,
  VALID,
  type Validator,
  wellFormed,
} from "../validation/fields.ts";
import { atMostBytes } from "../validation/metadata.ts";

const MAX_DATA_BYTES = 10 * 1024;
const MAX_IDENTIFIER_BYTES = 32;
const MAX_POOL_NAME_BYTES = 253;
const C_IDENTIFIER = /^[A-Za-z_]\w*$/;

type Items<T> = readonly T[] | null | undefined;

export function atMost<T>(path: string, items: Items<T>, max: number, validate: Validator<T>): FieldErrors {
  return [...each(path, items, validate), ...bounded(path, items, max, () => VALID)];
}

export function distinct<T>(
  path: string,
  items: Items<T>,
  { max, keyOf, suffix }: { readonly max: number; readonly suffix?: string; keyOf(item: T): string },
  validate: Validator<T>,
): FieldErrors {
  return [...atMost(path, items, max, validate), ...duplicates(path, items, keyOf, suffix)];
}

export function validateOpaqueData(path: string, data: unknown): FieldErrors {
  if (data === undefined || data === null) return [required(path)];
  if (Buffer.byteLength(stringifyJson(data)) > MAX_DATA_BYTES) return [tooLong(path, MAX_DATA_BYTES)];
  return isRecord(data) ? VALID : [invalid(path, "<value omitted>", "must be a valid JSON object")];
}

function validateIdentifier(path: string, text: string): FieldErrors {
  return [
    ...atMostBytes(path, text, MAX_IDENTIFIER_BYTES),
    ...invalidIf(
      !C_IDENTIFIER.test(text),
      path,
      text,
      "a valid C identifier must start with a letter or '_', followed by letters, digits or '_'",
    ),
  ];
}

/** `model`, or with the domain that defines it, `gpu.example.com/model`. */
export function validateAttributeName(path: string, name: string): FieldErrors {
  const [first = "", second, ...rest] = name.split("/");
  if (rest.length > 0) return VALID;
  const identifier = second ?? first;
  return [
    ...(second === undefined ? VALID : validateCsiDriverName(path, first)),
    ...(identifier === "" ? [required(path)] : validateIdentifier(path, identifier)),
  ];
}

export function validatePoolName(path: string, name: string): FieldErrors {
  if (name === "") return present(path, name);
  return [
    ...atMostBytes(path, name, MAX_POOL_NAME_BYTES),
    ...name.split("/").flatMap((part) => wellFormed(path, part, dnsSubdomainProblems)),
  ];
}

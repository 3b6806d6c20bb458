import { isList, isRecord, type JsonRecord, own } from "../../api/values.ts";
import { isDate, parseLooseDuration, parseTimestamp } from "./time.ts";
import { type CelType, DYN, parameterOf } from "./types.ts";
import { CelList, CelMap, fail, type Value } from "./values.ts";

const INT64_BOUND = 2 ** 63;

/**
 * JSON as CEL sees it. The type tells an int from a double, and a timestamp, a duration or bytes from a string;
 * without one, a whole number is an int. Objects are converted as they are read, so a large one costs nothing.
 */
export function fromJson(json: unknown, type: CelType = DYN): Value {
  if (typeof json === "string") return fromText(json, type);
  if (typeof json === "boolean") return json;
  if (typeof json === "number" || typeof json === "bigint") {
    const isWhole = typeof json === "bigint" || (Number.isInteger(json) && Math.abs(json) < INT64_BOUND);
    return isWhole && type.name !== "double" ? BigInt(json) : Number(json);
  }
  if (isRecord(json)) return new JsonMap(json, type);
  if (!isList(json)) return null;
  const items = json.map((item) => fromJson(item, parameterOf(type, 0)));
  return new CelList(items, type.listKeys);
}

function fromText(text: string, { name }: CelType): Value {
  if (name === "bytes") return Buffer.from(text, "base64");
  if (name === "duration") return parseLooseDuration(text) ?? fail(`Invalid duration ${text}`);
  if (name !== "timestamp") return text;
  const dateTime = isDate(text) ? `${text}T00:00:00Z` : text;
  return parseTimestamp(dateTime) ?? fail(`Invalid date-time formatted string ${text}`);
}

class JsonMap extends CelMap {
  readonly #record: JsonRecord;
  readonly #type: CelType;
  readonly #converted = new Map<string, Value>();
  #keys: readonly string[] | undefined;

  constructor(record: JsonRecord, type: CelType) {
    super();
    this.#record = record;
    this.#type = type;
  }

  get(name: Value): Value | undefined {
    if (typeof name !== "string") return undefined;
    const converted = this.#converted.get(name);
    if (converted !== undefined) return converted;
    const field = this.#type.fields?.get(name);
    const json = own(this.#record, field?.key ?? name);
    if (isAbsent(json, field !== undefined)) return undefined;
    const value = fromJson(json, field?.type ?? parameterOf(this.#type, 1));
    this.#converted.set(name, value);
    return value;
  }

  keys(): readonly string[] {
    const isPresent = (key: string): boolean => !isAbsent(this.#record[key], this.#type.fields?.has(key));
    this.#keys ??= Object.keys(this.#record).filter(isPresent);
    return this.#keys;
  }
}

/** A declared field that is null counts as absent. */
function isAbsent(json: unknown, isDeclared = false): boolean {
  return json === undefined || (json === null && isDeclared);
}

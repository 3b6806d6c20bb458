import { deepEqual, type JsonRecord, own, setOwn } from "../values.ts";

/** Changes to an immutable record. It is copied at the first real change, so `result` is the original if none was. */
export class RecordEdit {
  readonly #original: JsonRecord;
  #copy: Record<string, unknown> | undefined;

  constructor(original: JsonRecord) {
    this.#original = original;
  }

  get result(): JsonRecord {
    return this.#copy ?? this.#original;
  }

  get(key: string): unknown {
    return own(this.result, key);
  }

  /** Sets a field, or removes it if the value is undefined. */
  set(key: string, value: unknown): void {
    if (this.get(key) === value) return;
    this.#copy ??= { ...this.#original };
    if (value === undefined) delete this.#copy[key];
    else setOwn(this.#copy, key, value);
  }
}

/** The current value if its replacement is equal to it, so that what has not changed stays shared. */
export function keepIfEqual(current: unknown, replacement: unknown): unknown {
  return deepEqual(current, replacement) ? current : replacement;
}

/** The original list if the new one holds the very same items. */
export function keepIfSameItems(original: readonly unknown[], items: readonly unknown[]): readonly unknown[] {
  const isSame = original.length === items.length && original.every((item, index) => item === items[index]);
  return isSame ? original : items;
}

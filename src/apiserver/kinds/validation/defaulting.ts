/** Edits that keep an object's identity when they change nothing, so that what is already defaulted stays shared. */

/** Sets these fields, and removes those that are given as undefined. */
export function withFields<T extends object>(value: T, changes: Partial<T>): T {
  let copy: T | undefined;
  let field: keyof T;
  for (field in changes) {
    const change = changes[field];
    if (change === value[field]) continue;
    copy ??= { ...value };
    if (change === undefined) delete copy[field];
    else copy[field] = change;
  }
  return copy ?? value;
}

/** Sets those of these fields that are missing. */
export function withDefaults<T extends object>(value: T, defaults: Partial<T>): T {
  let copy: T | undefined;
  let field: keyof T;
  for (field in defaults) {
    const fallback = defaults[field];
    if ((value[field] ?? undefined) !== undefined || fallback === undefined) continue;
    copy ??= { ...value };
    copy[field] = fallback;
  }
  return copy ?? value;
}

export function editEach<T>(items: readonly T[], edit: (item: T) => T): readonly T[];
export function editEach<T>(items: readonly T[] | undefined, edit: (item: T) => T): readonly T[] | undefined;
export function editEach<T>(items: readonly T[] | undefined, edit: (item: T) => T): readonly T[] | undefined {
  if (items === undefined) return undefined;
  let copy: T[] | undefined;
  let index = 0;
  for (const item of items) {
    const edited = edit(item);
    if (edited !== item) {
      copy ??= [...items];
      copy[index] = edited;
    }
    index++;
  }
  return copy ?? items;
}

export function editIfSet<T>(value: T | undefined, edit: (value: T) => T): T | undefined {
  return value === undefined ? undefined : edit(value);
}

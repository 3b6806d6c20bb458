/** Text that the columns of several kinds share. */

export const NONE = "<none>";
export const UNSET = "<unset>";

export function listOr(items: readonly string[] | null | undefined, fallback: string): string {
  return items?.length ? items.join(",") : fallback;
}

/** `a,b,c + 2 more...` */
export function abridged(items: readonly string[], shown = 3): string {
  const more = items.length > shown ? ` + ${items.length - shown} more...` : "";
  return items.slice(0, shown).join(",") + more;
}

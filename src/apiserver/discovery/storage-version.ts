import { createHash } from "node:crypto";
import { withCache } from "../../environment/bounded-map.ts";
import type { Resource } from "../resource.ts";

const shortHashOf = withCache(512, (text: string) =>
  createHash("sha256").update(text).digest().toString("base64", 0, 8),
);

/** An opaque value that changes when a resource's stored version does, so that a migrator knows to rewrite it. */
export function storageVersionHashOf({ type, storedAs, handlers }: Resource): string | undefined {
  if (handlers) return undefined;
  const { group, version = type.version } = storedAs ?? type;
  return shortHashOf(`${group}/${version}/${type.kind}`);
}

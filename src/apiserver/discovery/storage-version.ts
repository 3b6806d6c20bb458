import { createHash } from "node:crypto";
import type { Resource } from "../resource.ts";

/** An opaque value that changes when a resource's stored version does, so that a migrator knows to rewrite it. */
export function storageVersionHashOf({ type, storedAs, handlers }: Resource): string | undefined {
  if (handlers) return undefined;
  const { group, version = type.version } = storedAs ?? type;
  return createHash("sha256").update(`${group}/${version}/${type.kind}`).digest().toString("base64", 0, 8);
}

import type { KubeObject } from "../api/object.ts";
import { deepEqual } from "../api/values.ts";

/** The usual rule for when `metadata.generation` rises. */
export function specChanged(object: KubeObject, previous: KubeObject): boolean {
  return !deepEqual(object.spec, previous.spec);
}

import { isAlreadyExists } from "../../api/errors.ts";
import type { Draft, KubeObject, ObjectRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import type { ServerContext } from "../context.ts";

/** Creates an object, or repairs the one that is there. Nothing is asked of the pipeline if it is already right. */
export async function ensureObject<T extends KubeObject>(
  { reader, client }: ServerContext,
  type: ResourceType<T>,
  wanted: Draft<T> & { readonly metadata: ObjectRef },
  repair: (current: T) => T,
): Promise<void> {
  const current = reader.get(type, wanted.metadata);
  if (current) {
    if (repair(current) !== current) await client.modify(type, wanted.metadata, repair);
    return;
  }
  try {
    await client.create(type, wanted);
  } catch (error) {
    // Another server on the same store got there first.
    if (!isAlreadyExists(error)) throw error;
  }
}

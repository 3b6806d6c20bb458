import { ApiError, isNotFound } from "../api/errors.ts";
import type { KubeObject } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import type { Client, Query } from "../client/client.ts";

const FORBIDDEN = 403;

/** For what an operation can do without. Empty if the kind is not served, and undefined if it may not be read. */
export async function listIfAllowed<T extends KubeObject>(
  client: Client,
  type: ResourceType<T>,
  query: Query = {},
): Promise<readonly T[] | undefined> {
  try {
    return (await client.list(type, query)).items;
  } catch (error) {
    if (isNotFound(error)) return [];
    if (error instanceof ApiError && error.code === FORBIDDEN) return undefined;
    throw error;
  }
}

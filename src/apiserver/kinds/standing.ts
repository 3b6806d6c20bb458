/** Objects that every cluster has: the server creates them as it starts, and again if they are deleted. */
import { isAlreadyExists } from "../../api/errors.ts";
import type { Draft, KubeObject, ObjectRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { deepEqual } from "../../api/values.ts";
import { sleep } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { onAbort } from "../../environment/lifetime.ts";
import type { ServerContext } from "../context.ts";

const RETRY_MS = 10_000;

export type Standing = {
  readonly type: ResourceType<KubeObject>;
  readonly ref: ObjectRef;
  /** Writes only if the object is missing or out of date. */
  ensure(server: ServerContext): Promise<void>;
};

/** `refresh` brings in what may have changed since the last start, such as the server's port. */
export function standing<T extends KubeObject>(
  type: ResourceType<T>,
  draft: Draft<T>,
  refresh: (current: T) => T = (current) => current,
): Standing {
  const ref = { namespace: draft.metadata.namespace, name: draft.metadata.name ?? "" };
  async function ensure({ reader, client }: ServerContext): Promise<void> {
    const current = reader.get(type, ref);
    try {
      if (current === undefined) await client.create(type, draft);
      else if (!deepEqual(refresh(current), current)) await client.modify(type, ref, refresh);
    } catch (error) {
      // Another server on the same store was quicker.
      if (!isAlreadyExists(error)) throw error;
    }
  }
  return { type, ref, ensure };
}

/** Admission, such as a quota or a webhook, may refuse the object for a while. That must not stop the server. */
async function tryToEnsure(object: Standing, server: ServerContext): Promise<boolean> {
  try {
    await object.ensure(server);
    return true;
  } catch (error) {
    const fields = { kind: object.type.kind, name: object.ref.name, error: messageOf(error) };
    if (!server.signal.aborted) server.log.warn("cannot write a system object; will retry", fields);
    return false;
  }
}

/** Refreshing waits for `keepAll`, so that a start that is abandoned has changed nothing. */
export async function createMissing(objects: readonly Standing[], server: ServerContext): Promise<void> {
  const missing = objects.filter(({ type, ref }) => server.reader.get(type, ref) === undefined);
  await Promise.all(missing.map((object) => tryToEnsure(object, server)));
}

async function keepOne(object: Standing, server: ServerContext): Promise<void> {
  const { clock, reader, signal } = server;
  const { namespace, name } = object.ref;
  let deleted = false;
  let wake = (): void => {};
  onAbort(signal, () => wake());
  reader.onChange(object.type, (current, previous) => {
    if (current || previous?.metadata.name !== name || previous.metadata.namespace !== namespace) return;
    deleted = true;
    wake();
  });
  while (!signal.aborted) {
    deleted = false;
    if (!(await tryToEnsure(object, server))) await sleep(clock, RETRY_MS, signal);
    else if (!deleted && !signal.aborted)
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
  }
}

/** Resolves when the server stops. */
export async function keepAll(objects: readonly Standing[], server: ServerContext): Promise<void> {
  await Promise.all(objects.map((object) => keepOne(object, server)));
}

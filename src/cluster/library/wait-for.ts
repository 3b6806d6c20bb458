import { formatDuration } from "../../api/duration.ts";
import { escapeFieldValue } from "../../api/field-selector.ts";
import { stringifyJson } from "../../api/json.ts";
import { type KubeObject, keyOfRef, type ObjectRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import type { Client } from "../../client/client.ts";
import { systemClock } from "../../environment/clock.ts";
import { messageOf, UserError } from "../../environment/errors.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import { Informer } from "../../reconcile/informer.ts";
import type { ControlPlane } from "../control-plane.ts";
import { type Duration, millisecondsOf } from "./time.ts";

export type WaitForOptions = {
  /** In real time, on either clock. The default is 10 s. */
  readonly timeout?: Duration;
};

export type Waiting<T> = WaitForOptions & {
  readonly type: ResourceType<T>;
  readonly ref: ObjectRef;
  /** Gets undefined while there is no such object. */
  isDone(object: T | undefined): unknown;
  /** How the time-out describes what it waited for. */
  readonly goal: string;
};

const LONGEST_DESCRIPTION = 4000;

function describe(object: KubeObject | undefined): string {
  if (object === undefined) return "It did not exist.";
  const { apiVersion, kind, metadata, status, ...rest } = object;
  const { labels, annotations, finalizers, deletionTimestamp, generation } = metadata;
  // The status comes first, as it is what a condition is usually about and the end may be cut off.
  const text = stringifyJson({
    status,
    metadata: { generation, deletionTimestamp, finalizers, labels, annotations },
    ...rest,
  });
  return `Last seen: ${text.length > LONGEST_DESCRIPTION ? `${text.slice(0, LONGEST_DESCRIPTION)}…` : text}`;
}

/** Watches one object until a condition holds. A condition that throws has not held yet, so it may use assertions. */
export async function waitUntil<T extends KubeObject>(
  cluster: ControlPlane,
  client: Client,
  waiting: Waiting<T>,
): Promise<T | undefined> {
  const { type, ref, isDone, goal, timeout = 10_000 } = waiting;
  const timeoutMs = millisecondsOf(timeout);
  const key = keyOfRef(ref);
  const lifetime = childLifetime(cluster.signal);
  const query = { namespace: ref.namespace, fieldSelector: `metadata.name=${escapeFieldValue(ref.name)}` };
  const informer = new Informer(type, { ...cluster, clock: systemClock, client, query, signal: lifetime.signal });
  let match: { readonly object: T | undefined } | undefined;
  let thrown = "";

  function holds(): boolean {
    if (match || !informer.hasSynced) return match !== undefined;
    const object = informer.get(key);
    try {
      thrown = "";
      if (isDone(object)) match = { object };
    } catch (error) {
      thrown = `\nThe condition threw: ${messageOf(error)}`;
    }
    return match !== undefined;
  }

  await informer.until(holds, timeoutMs).finally(() => lifetime.abort());
  if (match) return match.object;
  const what = `waiting for ${type.kind} ${key} ${goal}`;
  if (cluster.signal.aborted) throw new UserError(`The cluster stopped while ${what}.`);
  const seen = informer.hasSynced
    ? describe(informer.get(key))
    : `The cluster does not serve ${type.apiVersion} ${type.kind}.`;
  throw new UserError(`Timed out after ${formatDuration(timeoutMs)} ${what}. ${seen}${thrown}`);
}

import { ApiError } from "../../api/errors.ts";
import type { KubeObject } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import { Events } from "../../api/types/core-v1.ts";
import type { Holdup, Operation } from "../operation.ts";
import { counted } from "../wording.ts";
import type { View } from "./view.ts";

/** What the parts of a drain share, once the node is cordoned. */
export type DrainRun = {
  readonly operation: Operation;
  readonly view: View;
  readonly node: string;
  /** The same for every run until one of them finishes. */
  readonly id: string;
};

const SOURCE = "flotilla-drain";

/** Tells the user of a decision, and records it as an Event. */
export function announce(
  { operation }: Pick<DrainRun, "operation">,
  about: KubeObject,
  reason: string,
  message: string,
  type = "Normal",
): Promise<void> {
  operation.report(message);
  return recordEvent(operation, about, reason, message, type);
}

/** It is awaited, since the command may exit next. */
export async function recordEvent(
  operation: Operation,
  about: KubeObject,
  reason: string,
  message: string,
  type = "Normal",
): Promise<void> {
  const { apiVersion, kind } = about;
  const { name, namespace, uid } = about.metadata;
  const time = formatTime(operation.clock.nowMs());
  try {
    await operation.client.create(Events, {
      metadata: { namespace: namespace ?? "default", generateName: `${name.slice(0, 50)}-drain-` },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      type,
      reason,
      message,
      source: { component: SOURCE },
      reportingComponent: SOURCE,
      firstTimestamp: time,
      lastTimestamp: time,
      count: 1,
    });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    operation.report(`Could not record that as an Event: ${error.message}`);
  }
}

/** A copy with this annotation set, or removed if there is no value. */
export function annotated<T extends KubeObject>(object: T, key: string, value: string | undefined): T {
  const others = Object.entries(object.metadata.annotations ?? {}).filter(([name]) => name !== key);
  const annotations = Object.fromEntries(value === undefined ? others : [...others, [key, value]]);
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** Several waits as one, which names the first. */
export function combined(holdups: readonly (Holdup | undefined)[]): Holdup | undefined {
  const all = holdups.filter((holdup) => holdup !== undefined);
  const [first, ...rest] = all;
  if (first === undefined || rest.length === 0) return first;
  return {
    summary: `${first.summary} (and ${counted(rest.length, "other wait")})`,
    details: () => [...rest.map(({ summary }) => summary), ...all.flatMap(({ details }) => details?.() ?? [])],
    recheckAtMs: Math.min(...all.map(({ recheckAtMs }) => recheckAtMs ?? Number.POSITIVE_INFINITY)),
  };
}

/** How an update records its progress on the two controllers, so that any later command can carry on from there. */

import type { Labels } from "../../api/labels.ts";
import { type ReplicationController, ReplicationControllers } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { replicasOf } from "../../rules/rollout.ts";

export type Controller = ReplicationController;

/** On the new controller: `NAME:UID` of the old one, the size to reach, and what to do at the end. */
export const SOURCE_ID = "kubectl.kubernetes.io/update-source-id";
export const DESIRED_REPLICAS = "kubectl.kubernetes.io/desired-replicas";
export const CLEANUP = "flotilla.dev/update-cleanup";
/** On the old controller: the size that a rollback returns to, and the new one's name. */
export const ORIGINAL_REPLICAS = "kubectl.kubernetes.io/original-replicas";
export const NEXT_CONTROLLER = "kubectl.kubernetes.io/next-controller-id";

/** On an old controller that a finished update has preserved: `NAME:UID` of the one that a rollback would replace. */
export const REPLACED_BY = "flotilla.dev/replaced-by";

const MARKS = [SOURCE_ID, DESIRED_REPLICAS, CLEANUP, ORIGINAL_REPLICAS, NEXT_CONTROLLER];

export function markOf({ metadata }: Controller, mark: string): string | undefined {
  return own(metadata.annotations, mark);
}

export function isMarked(controller: Controller): boolean {
  return MARKS.some((mark) => markOf(controller, mark) !== undefined);
}

export function sourceIdOf({ metadata }: Controller): string {
  return `${metadata.name}:${metadata.uid}`;
}

/** The name of the controller that this one is replacing, if it is. */
export function sourceNameOf(controller: Controller): string | undefined {
  return markOf(controller, SOURCE_ID)?.split(":")[0];
}

/** The count in a mark, or else the controller's own. */
export function markedReplicas(controller: Controller, mark: string): number {
  const text = markOf(controller, mark) ?? "";
  return /^\d+$/.test(text) ? Number(text) : replicasOf(controller);
}

function without(labels: Labels | undefined, ...keys: readonly string[]): Labels {
  return Object.fromEntries(Object.entries(labels ?? {}).filter(([key]) => !keys.includes(key)));
}

export function withoutMarks(annotations: Labels | undefined): Labels {
  return without(annotations, ...MARKS, REPLACED_BY);
}

/** As the annotations of a merge patch, this removes every mark. */
export function erasedMarks(): Record<string, null> {
  return Object.fromEntries([...MARKS, REPLACED_BY].map((mark) => [mark, null]));
}

export type Change = { readonly annotations?: Readonly<Record<string, string | null>>; readonly spec?: object };

/** A patch, because a busy controller's status changes too often for an update. The uid spares a namesake. */
export function change(client: Client, { metadata }: Controller, { annotations, spec }: Change): Promise<Controller> {
  const body = { metadata: { uid: metadata.uid, annotations }, spec };
  return client.patch(ReplicationControllers, metadata, { type: "merge", body });
}

export async function unmark(client: Client, controller: Controller): Promise<void> {
  if (isMarked(controller)) await change(client, controller, { annotations: erasedMarks() });
}

import type { Draft, KubeObject, ObjectRef } from "../api/object.ts";
import type { ResourceType } from "../api/resource-type.ts";
import type { DeleteOptions } from "../api/types/meta-v1.ts";
import type { Client, Patch } from "../client/client.ts";
import type { EventNote } from "./events.ts";

/** What to do once a write is over. A failed write still fails the plan, which is then made afresh. */
export type FollowUps = {
  readonly onDone?: (written: KubeObject) => readonly Action[];
  readonly onError?: (error: unknown) => readonly Action[];
};

type Write = FollowUps & { readonly resource: ResourceType<KubeObject>; readonly subresource?: string };

/** One step of a plan. Steps run in order, and the first failure ends the plan. */
export type Action =
  | (Write & { readonly type: "create"; readonly object: Draft<KubeObject> })
  | (Write & { readonly type: "update"; readonly object: KubeObject })
  | (Write & { readonly type: "patch"; readonly target: ObjectRef; readonly patch: Patch })
  | (Write & { readonly type: "delete"; readonly object: KubeObject; readonly options: DeleteOptions })
  | { readonly type: "together"; readonly actions: readonly Action[] }
  | { readonly type: "event"; readonly about: KubeObject; readonly note: EventNote }
  | { readonly type: "recheck"; readonly atMs: number }
  | { readonly type: "consult"; readonly ask: (client: Client) => Promise<readonly Action[]> };

export function create<T extends KubeObject>(resource: ResourceType<T>, object: Draft<T>, then?: FollowUps): Action {
  return { type: "create", resource, object, ...then };
}

/** Conflicts if the object has changed since it was cached. */
export function update<T extends KubeObject>(resource: ResourceType<T>, object: T, then?: FollowUps): Action {
  return { type: "update", resource, object, ...then };
}

export function updateStatus<T extends KubeObject>(resource: ResourceType<T>, object: T, then?: FollowUps): Action {
  return { type: "update", resource, object, subresource: "status", ...then };
}

export function patch(
  resource: ResourceType<KubeObject>,
  target: ObjectRef,
  change: Patch & { readonly subresource?: string },
  then?: FollowUps,
): Action {
  return { type: "patch", resource, target, patch: change, subresource: change.subresource, ...then };
}

/** Deletes this very object, never a successor of the same name. One that is already gone counts as done. */
export function remove<T extends KubeObject>(
  resource: ResourceType<T>,
  object: T,
  options: DeleteOptions = {},
  then?: FollowUps,
): Action {
  const preconditions = { uid: object.metadata.uid, ...options.preconditions };
  return { type: "delete", resource, object, options: { ...options, preconditions }, ...then };
}

/** Runs independent steps in waves of 1, 2, 4 and so on, so that a refusal that applies to all is met once. */
export function together(actions: readonly Action[]): Action {
  return { type: "together", actions };
}

export function event(about: KubeObject, reason: string, message: string): Action {
  return { type: "event", about, note: { type: "Normal", reason, message } };
}

export function warning(about: KubeObject, reason: string, message: string): Action {
  return { type: "event", about, note: { type: "Warning", reason, message } };
}

/** Plans this key again at that time, even if nothing changes. */
export function recheck(atMs: number): Action {
  return { type: "recheck", atMs };
}

/** For a decision that a cache cannot be trusted with, or a call that is not a plain write: asks the API first. */
export function consult(ask: (client: Client) => Promise<readonly Action[]>): Action {
  return { type: "consult", ask };
}

import { isNotFound } from "../api/errors.ts";
import type { KubeObject } from "../api/object.ts";
import { messageOf } from "../environment/errors.ts";
import type { Action } from "./actions.ts";
import type { ComponentContext } from "./component.ts";
import { leavesDoubt } from "./doubt.ts";
import { LiveOwners } from "./live-owner.ts";
import { OwnWrites, type WriteAction } from "./own-writes.ts";

const LARGEST_WAVE = 128;

/**
 * Carries out one plan. It returns only when the shared caches show the plan's own writes, so the next plan
 * counts the pods that this one created instead of creating them again.
 */
export async function perform(
  actions: readonly Action[],
  context: ComponentContext,
  recheckAt: (atMs: number) => void,
): Promise<void> {
  const { client, events, log, signal } = context;
  const writes = new OwnWrites(context);
  const owners = new LiveOwners(context);

  async function inOrder(steps: readonly Action[]): Promise<void> {
    for (const step of steps) {
      signal.throwIfAborted();
      await performOne(step);
    }
  }

  async function inWaves(steps: readonly Action[]): Promise<void> {
    for (let start = 0, size = 1; start < steps.length; start += size, size = Math.min(size * 2, LARGEST_WAVE)) {
      signal.throwIfAborted();
      const outcomes = await Promise.allSettled(steps.slice(start, start + size).map(performOne));
      const failure = outcomes.find((outcome) => outcome.status === "rejected");
      if (failure) throw failure.reason;
    }
  }

  async function performOne(action: Action): Promise<void> {
    switch (action.type) {
      case "together":
        return inWaves(action.actions);
      case "event":
        return events.record(action.about, action.note);
      case "recheck":
        return recheckAt(action.atMs);
      case "consult":
        return inOrder(await action.ask(client));
      default:
        return writeAndFollowUp(action);
    }
  }

  async function writeAndFollowUp(action: WriteAction): Promise<void> {
    if (action.type === "create") await owners.confirm(action.object);
    const written = await write(action).catch(async (error: unknown) => {
      if (leavesDoubt(error)) writes.doubtful(action);
      await inOrder(action.onError?.(error) ?? []).catch((second: unknown) => {
        log.debug("cannot report a failed write", { error: messageOf(second) });
      });
      throw error;
    });
    writes.done(action, written);
    if (action.onDone) await inOrder(action.onDone(written));
  }

  async function write(action: WriteAction): Promise<KubeObject> {
    const { resource, subresource } = action;
    switch (action.type) {
      case "create":
        return client.create(resource, action.object);
      case "update":
        return client.update(resource, action.object, { subresource });
      case "patch":
        return client.patch(resource, action.target, action.patch, { subresource });
      case "delete":
        await client.delete(resource, action.object.metadata, action.options).catch((error: unknown) => {
          if (!isNotFound(error)) throw error;
        });
        return action.object;
    }
  }

  try {
    await inOrder(actions);
  } finally {
    await writes.untilShown();
  }
}

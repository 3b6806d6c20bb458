import { controllerOf, isBeingDeleted } from "../../api/object.ts";
import { ReplicationControllers } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import { nameWithHash } from "../../rules/pod-template.ts";
import { replicasOf } from "../../rules/rollout.ts";
import { Operation, TimeoutError } from "../operation.ts";
import { removeController, type Update } from "./following.ts";
import {
  CLEANUP,
  type Controller,
  change,
  DESIRED_REPLICAS,
  erasedMarks,
  isMarked,
  markedReplicas,
  markOf,
  NEXT_CONTROLLER,
  ORIGINAL_REPLICAS,
  REPLACED_BY,
  SOURCE_ID,
  sourceIdOf,
  sourceNameOf,
  unmark,
} from "./marks.ts";
import { finishRename, isUnfinishedCopy, rename } from "./rename.ts";
import { type Request, type RollingUpdateOptions, resolveRequest } from "./request.ts";
import { roll } from "./roll.ts";
import { separate } from "./separate.ts";
import { refuseToStrandServices } from "./services.ts";
import { draftSuccessor, fulfils, imagesOf } from "./successor.ts";

export type RollingUpdateResult = {
  /** `unchanged` means that the update had been finished already. */
  readonly outcome: "updated" | "rolled-back" | "unchanged";
  /** The controller that has the pods in the end. */
  readonly name: string;
  readonly replicas: number;
};

/** The two controllers of an update. Either may have been deleted, or the new one not yet created. */
type Pair = { readonly old: Controller | undefined; readonly next: Controller | undefined };

/** Replaces one ReplicationController by another. It keeps no state of its own, so a second run resumes the first. */
export async function rollingUpdate(client: Client, options: RollingUpdateOptions): Promise<RollingUpdateResult> {
  const request = resolveRequest(options);
  return Operation.run(client, options, async (operation) => {
    const controllers = await operation.watch(ReplicationControllers, { namespace: request.namespace });
    const update = { operation, request, controllers };
    const pair = findPair(controllers.list(), request);
    return (request.rollback ? rollBack(update, pair) : rollForward(update, pair)).catch((error: unknown) => {
      if (!(error instanceof TimeoutError)) throw error;
      const orUndo = request.rollback ? "" : `, or undo it with ${rollbackCommand(request.name)}`;
      throw new TimeoutError(`${error.message}\nRepeat the command to carry on${orUndo}.`);
    });
  });
}

function findPair(all: readonly Controller[], { name }: Request): Pair {
  const old = all.find(({ metadata }) => metadata.name === name);
  const isSuccessor = (candidate: Controller): boolean => {
    const source = markOf(candidate, SOURCE_ID);
    if (old === undefined) return source?.startsWith(`${name}:`) ?? false;
    return source === sourceIdOf(old) || candidate.metadata.name === markOf(old, NEXT_CONTROLLER);
  };
  return { old, next: all.find(isSuccessor) };
}

async function rollForward(update: Update, { old, next }: Pair): Promise<RollingUpdateResult> {
  const { operation, request } = update;
  const { client } = operation;
  if (old && isUnfinishedCopy(old)) {
    await refuseAnotherUpdate(update, old, markOf(old, NEXT_CONTROLLER));
    if (!request.dryRun) await finishRename(update, old, next);
    return { outcome: "updated", name: request.name, replicas: markedReplicas(old, DESIRED_REPLICAS) };
  }
  if (next) {
    await refuseAnotherUpdate(update, next, next.metadata.name);
    operation.report(`Resuming the update of ${request.name} to ${next.metadata.name}`);
    return carryOn(update, old, next);
  }
  const finished = await findFinished(update, old);
  if (finished) return { outcome: "unchanged", name: finished.metadata.name, replicas: replicasOf(finished) };
  if (old === undefined) throw missing(request);
  refuseUnfit(old);
  const draft = draftSuccessor(old, request);
  await refuseToStrandServices(update, old, draft);
  // The first write, so the server has accepted the new controller before the old one is touched.
  const created = await client.create(ReplicationControllers, draft, { dryRun: request.dryRun });
  operation.report(`${request.dryRun ? "Would create" : "Created"} ${created.metadata.name}`);
  return carryOn(update, old, created);
}

async function carryOn(update: Update, old: Controller | undefined, next: Controller): Promise<RollingUpdateResult> {
  const { operation, request } = update;
  const { client } = operation;
  const desired = markedReplicas(next, DESIRED_REPLICAS);
  // The new controller lacks its marks only while the old one is being preserved.
  const recorded = markOf(next, CLEANUP) ?? (isMarked(next) ? "delete" : "preserve");
  const cleanup = request.cleanup ?? recorded;
  const name = cleanup === "rename" ? request.name : next.metadata.name;
  const result = { outcome: "updated", name, replicas: desired } as const;
  if (request.dryRun) return result;

  const isLive = old !== undefined && !isBeingDeleted(old);
  const from = isLive ? await separate(update, await markOld(client, old, next, replicasOf(old))) : undefined;
  await roll(update, { from, to: next, desired });

  if (cleanup === "preserve") {
    // The old one's marks go last: until then a rollback needs them.
    await unmark(client, next);
    if (from) await change(client, from, { annotations: { ...erasedMarks(), [REPLACED_BY]: sourceIdOf(next) } });
    return result;
  }
  if (old) {
    operation.report(`Deleting the old ${request.name}`);
    await removeController(update, old, "Background");
  }
  await (cleanup === "rename" ? rename(update, next, request.name) : unmark(client, next));
  return result;
}

async function markOld(client: Client, old: Controller, next: Controller, original: number): Promise<Controller> {
  if (markOf(old, NEXT_CONTROLLER) === next.metadata.name && markOf(old, ORIGINAL_REPLICAS) !== undefined) return old;
  const annotations = {
    [NEXT_CONTROLLER]: next.metadata.name,
    [ORIGINAL_REPLICAS]: markOf(old, ORIGINAL_REPLICAS) ?? String(original),
  };
  return change(client, old, { annotations });
}

async function rollBack(update: Update, { old, next: marked }: Pair): Promise<RollingUpdateResult> {
  const { operation, request } = update;
  const { client } = operation;
  const { name, newName } = request;
  if (old === undefined && marked === undefined) throw missing(request);
  if (old === undefined || isBeingDeleted(old) || isUnfinishedCopy(old)) {
    throw new UserError(`Cannot roll back: the old ${name} has been deleted. Run the update again to finish it.`);
  }
  if (marked && newName !== undefined && newName !== marked.metadata.name) throw inProgress(request, marked);
  const isPreserved = marked === undefined && replicasOf(old) === 0;
  const next = isPreserved ? replacementOf(update, old) : marked;
  if (next === undefined && markOf(old, NEXT_CONTROLLER) === undefined) {
    const source = sourceNameOf(old);
    const hint = source ? ` To undo the update of ${source} to it, run ${rollbackCommand(source)}.` : "";
    throw new UserError(`Cannot roll back: no update of ${name} is in progress.${hint}`);
  }
  const original = replicasOf(isPreserved && next ? next : old);
  const desired = markOf(old, ORIGINAL_REPLICAS) === undefined ? original : markedReplicas(old, ORIGINAL_REPLICAS);
  const result = { outcome: "rolled-back", name, replicas: desired } as const;
  if (request.dryRun) return result;

  const to = next ? await markOld(client, old, next, desired) : old;
  await roll(update, { from: next && !isBeingDeleted(next) ? next : undefined, to, desired });
  if (next)
    await (request.cleanup === "preserve" ? unmark(client, next) : removeController(update, next, "Background"));
  await unmark(client, to);
  return result;
}

/** The controller that has the pods of a preserved one: the one that its update left, unless another is named. */
function replacementOf({ request: { newName }, controllers }: Update, old: Controller): Controller | undefined {
  const isWanted = (candidate: Controller): boolean =>
    newName === undefined ? sourceIdOf(candidate) === markOf(old, REPLACED_BY) : candidate.metadata.name === newName;
  const found = controllers.list().find(isWanted);
  if (found === undefined || !isMarked(found)) return found;
  throw new UserError(
    `Cannot roll back: ${found.metadata.name} is in the middle of another update. Finish that first.`,
  );
}

/** The outcome of this very request, if an earlier run got to its end. */
async function findFinished(update: Update, old: Controller | undefined): Promise<Controller | undefined> {
  const { operation, request, controllers } = update;
  const { name, newName, manifest, deploymentLabelKey } = request;
  const isNamedAsNew = ({ metadata, spec }: Controller): boolean =>
    metadata.name === (newName ?? nameWithHash(name, own(spec.selector, deploymentLabelKey) ?? ""));
  const isOldEmpty = old === undefined || replicasOf(old) === 0;
  const successors = isOldEmpty ? controllers.list().filter(isNamedAsNew) : [];
  const isRenamed = old !== undefined && newName === undefined && (request.cleanup ?? "rename") === "rename";
  for (const candidate of isRenamed ? [old] : successors) {
    const hasSize = (manifest?.spec.replicas ?? replicasOf(candidate)) === replicasOf(candidate);
    if (hasSize && !isMarked(candidate) && (await fulfils(operation.client, candidate, request))) return candidate;
  }
  return undefined;
}

async function refuseAnotherUpdate(update: Update, next: Controller, nextName: string | undefined): Promise<void> {
  const { operation, request } = update;
  const hasSameName = request.newName === undefined || request.newName === nextName;
  if (!hasSameName || !(await fulfils(operation.client, next, request))) throw inProgress(request, next, nextName);
}

function refuseUnfit(old: Controller): void {
  const { name } = old.metadata;
  const owner = controllerOf(old);
  const source = sourceNameOf(old);
  if (isBeingDeleted(old)) throw new UserError(`Cannot update ${name}: it is being deleted.`);
  if (owner) throw new UserError(`Cannot update ${name}: ${owner.kind} ${owner.name} manages it. Change that instead.`);
  if (source) throw new UserError(`Cannot update ${name}: the update of ${source} to it is still in progress.`);
}

function inProgress({ name }: Request, next: Controller, nextName: string = next.metadata.name): UserError {
  return new UserError(
    `An update of ${name} to ${nextName} (${imagesOf(next)}) is in progress. ` +
      `Repeat its command to finish it, or undo it with ${rollbackCommand(name)}.`,
  );
}

function rollbackCommand(name: string): string {
  return `\`flotilla rolling-update ${name} --rollback\``;
}

function missing({ name, namespace }: Request): UserError {
  return new UserError(`There is no ReplicationController "${name}" in the namespace ${namespace}.`);
}

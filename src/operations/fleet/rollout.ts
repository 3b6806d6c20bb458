/** A person's two answers to a staged rollout. Each only records the answer; the hub acts on it. */
import { ApiError } from "../../api/errors.ts";
import { escapeFieldValue } from "../../api/field-selector.ts";
import { bindingRefOf } from "../../api/fleet/names.ts";
import {
  isHalted,
  isUnderWay,
  type RolloutStatus,
  type StagedRollout,
  type StagedRolloutSpec,
  StagedRollouts,
} from "../../api/fleet/rollout.ts";
import { keyOfRef, type ObjectRef } from "../../api/object.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import type { Operation } from "../operation.ts";
import { resolveTarget, type Target } from "../target.ts";
import { requireHub } from "./members.ts";

export type AnswerOptions = {
  /** The template's `KIND/NAME`, as kubectl takes it. */
  readonly target: string;
  readonly namespace?: string;
  /** Refuses unless this is the revision being rolled out, for one who has looked at a particular revision. */
  readonly revision?: string;
  readonly dryRun?: boolean;
};

export type ApproveOptions = AnswerOptions & {
  /** Refuses unless this is the halt that it is at, so that an approval of one stage cannot start the next. */
  readonly halt?: number;
};

export type Answered = Pick<RolloutStatus, "stage" | "revision" | "lastGoodRevision"> & { readonly target: string };

/** Follows one StagedRollout. It gives nothing on Karmada's hub, nor to a user who may not read them. */
export async function watchRollout(operation: Operation, ref: ObjectRef): Promise<() => StagedRollout | undefined> {
  try {
    const query = { namespace: ref.namespace, fieldSelector: `metadata.name=${escapeFieldValue(ref.name)}` };
    const rollouts = await operation.watch(StagedRollouts, query);
    return () => rollouts.get(keyOfRef(ref));
  } catch (error) {
    if (error instanceof ApiError && [403, 404].includes(error.code)) return () => undefined;
    throw error;
  }
}

export async function requireRollout(
  hub: Client,
  { type, ref, title }: Target,
): Promise<StagedRollout & { readonly status: RolloutStatus }> {
  const rollout = type.namespaced
    ? await hub.find(StagedRollouts, bindingRefOf({ kind: type.kind, ...ref }))
    : undefined;
  if (rollout?.status) return { ...rollout, status: rollout.status };
  await requireHub(hub);
  await hub.get(type, ref);
  throw new UserError(`${title} has no staged rollout: it needs both a RolloutPolicy and a propagation policy.`);
}

async function answer(
  hub: Client,
  options: AnswerOptions,
  reply: (status: RolloutStatus, title: string) => Partial<StagedRolloutSpec>,
): Promise<Answered> {
  const target = await resolveTarget(hub, options.target, options.namespace);
  const { metadata, status } = await requireRollout(hub, target);
  const { stage, revision, lastGoodRevision } = status;
  if (options.revision !== undefined && options.revision !== revision) {
    throw new UserError(`${target.title} is at revision ${revision}, not ${options.revision}.`);
  }
  const body = { metadata: { uid: metadata.uid }, spec: reply(status, target.title) };
  await hub.patch(StagedRollouts, metadata, { type: "merge", body }, { dryRun: options.dryRun });
  return { target: target.title, stage, revision, lastGoodRevision };
}

/** Starts the stage that waits for approval, or gives a paused change another deadline. */
export function approveRollout(hub: Client, options: ApproveOptions): Promise<Answered> {
  return answer(hub, options, ({ phase, halt, message }, title) => {
    if (!isHalted(phase)) throw new UserError(`${title} is not waiting for approval. ${message}`);
    if ((options.halt ?? halt) !== halt) throw new UserError(`${title} has moved on since you looked. ${message}`);
    return { approvedHalt: halt };
  });
}

/** Returns every cluster to the last good revision. */
export function abortRollout(hub: Client, options: AnswerOptions): Promise<Answered> {
  return answer(hub, options, ({ phase, change, message }, title) => {
    if (!isUnderWay(phase)) throw new UserError(`${title} has no change under way to abort. ${message}`);
    return { abortedChange: change };
  });
}

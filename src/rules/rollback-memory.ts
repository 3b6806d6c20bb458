/**
 * What auto-rollback remembers about one workload. It is kept in a PodTemplate that the workload owns, where
 * neither a history limit nor a `kubectl replace` reaches it.
 */
import { stringifyJson } from "../api/json.ts";
import type { Draft, KubeObject, ObjectRef } from "../api/object.ts";
import { type PodTemplate, type PodTemplateSpec, PodTemplates } from "../api/types/core-v1.ts";
import { isList, isRecord, own } from "../api/values.ts";
import { RETRY_ROLLOUT, recordIn } from "./guards.ts";
import { templateHash } from "./pod-template.ts";

export type Rejection = {
  readonly digest: string;
  /** The workload's retry annotation at the time. The rejection holds only while that stays the same. */
  readonly retry: string;
  /** The revision label of the pods that were made from it. */
  readonly revision: string;
  readonly why: string;
};

export type RollbackMemory = {
  /** The last template that was fully available. */
  readonly good: PodTemplateSpec;
  /** A pod without a readiness probe is available until it crashes, so `good` is not trusted at once. */
  readonly probation?: { readonly untilMs: number; readonly fallback: PodTemplateSpec };
  /** Since when the rollout of this template has been waited for, if its kind keeps no deadline itself. */
  readonly waiting?: { readonly digest: string; readonly sinceMs: number };
  /** Oldest first. */
  readonly rejected: readonly Rejection[];
};

const STATE = "flotilla.dev/rollback-state";
const LONGEST_NAME_PREFIX = 200;

/** The uid in the name keeps apart kinds, and a workload from its namesake that was deleted. */
export function memoryRefOf({ metadata: { namespace, name, uid } }: KubeObject): ObjectRef {
  const prefix = name.slice(0, LONGEST_NAME_PREFIX).replace(/[.-]+$/, "");
  return { namespace, name: `${prefix}-last-good-${uid.slice(0, 8)}` };
}

export function retryTokenOf(workload: KubeObject): string {
  return own(workload.metadata.annotations, RETRY_ROLLOUT) ?? "";
}

/** Why this workload may not try this template again, if it may not. */
export function rejectionOf(
  memory: RollbackMemory,
  workload: KubeObject,
  template: PodTemplateSpec,
): Rejection | undefined {
  if (memory.rejected.length === 0) return undefined;
  const digest = templateHash(template);
  return memory.rejected.find((each) => each.digest === digest && each.retry === retryTokenOf(workload));
}

export const HOW_TO_RETRY = `To try it again, give the annotation ${RETRY_ROLLOUT} a new value.`;

export function writeMemory(workload: KubeObject, { good, ...state }: RollbackMemory): Draft<PodTemplate> {
  const { apiVersion, kind, metadata } = workload;
  const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
  const annotations = { [STATE]: stringifyJson(state) };
  return { metadata: { ...memoryRefOf(workload), ownerReferences, annotations }, template: good };
}

export function readMemory(stored: PodTemplate): RollbackMemory {
  const { probation, waiting, rejected } = recordIn(stored, STATE);
  return {
    good: stored.template,
    probation: readProbation(probation),
    waiting: isRecord(waiting) ? { digest: String(waiting.digest), sinceMs: Number(waiting.sinceMs) } : undefined,
    rejected: (isList(rejected) ? rejected.filter(isRecord) : []).map(({ digest, retry, revision, why }) => ({
      digest: String(digest),
      retry: String(retry),
      revision: String(revision),
      why: String(why),
    })),
  };
}

function readProbation(value: unknown): RollbackMemory["probation"] {
  if (!isRecord(value) || !isRecord(value.fallback)) return undefined;
  // The API checks the template in full if it is ever written to the workload.
  const holder: unknown = { apiVersion: PodTemplates.apiVersion, kind: PodTemplates.kind, template: value.fallback };
  return PodTemplates.is(holder) ? { untilMs: Number(value.untilMs), fallback: holder.template } : undefined;
}

import type { Labels } from "../../api/labels.ts";
import { controllerReference, keyOfRef } from "../../api/object.ts";
import { expectType } from "../../api/resource-type.ts";
import {
  type ControllerRevision,
  ControllerRevisions,
  type DaemonSet,
  type StatefulSet,
} from "../../api/types/apps-v1.ts";
import { type PodTemplateSpec, PodTemplates } from "../../api/types/core-v1.ts";
import { deepEqual, isRecord, valueAt } from "../../api/values.ts";
import { type Action, create, patch, remove } from "../../reconcile/actions.ts";
import type { Triggers } from "../../reconcile/controller.ts";
import type { Informer } from "../../reconcile/informer.ts";
import { nameWithHash, templateHash, withSortedKeys } from "../../rules/pod-template.ts";
import { createdAtMs, sortedBy } from "./order.ts";
import { type Dependants, watchDependants } from "./ownership.ts";

const DEFAULT_HISTORY_LIMIT = 10;

/** The kinds that keep their past templates in ControllerRevisions. */
type Versioned = StatefulSet | DaemonSet;

export type History = Dependants<ControllerRevision> & {
  /** Whether any revision in the namespace has this name. */
  readonly isNameTaken: (name: string) => boolean;
};

export type Latest =
  | { readonly type: "recorded"; readonly revision: ControllerRevision }
  /** The write wakes the owner again. */
  | { readonly type: "recording"; readonly action: Action }
  /** The owner must store this count in its status, which gives the template another hash. */
  | { readonly type: "collision"; readonly collisionCount: number };

export function watchHistory<Owner extends Versioned>(
  on: Triggers,
  owners: Informer<Owner>,
): (owner: Owner) => History {
  const revisions = on.owned(ControllerRevisions, owners.type);
  const revisionsOf = watchDependants(on, ControllerRevisions, owners, (owner) => owner.spec.selector);
  return (owner) => ({
    ...revisionsOf(owner),
    isNameTaken: (name) => revisions.get(keyOfRef({ namespace: owner.metadata.namespace, name })) !== undefined,
  });
}

/** Finds the owner's present template at the end of its history, or says how to put it there. */
export function latestRevision(owner: Versioned, history: History, hashLabel: string): Latest {
  const revisions = inOrder(history.owned);
  const last = revisions.at(-1);
  const number = Number(last?.revision ?? 0) + 1;
  const same = revisions.findLast((revision) => deepEqual(templateIn(revision), owner.spec.template));
  if (same !== undefined && same === last) return { type: "recorded", revision: same };
  if (same !== undefined) {
    const body = { metadata: { uid: same.metadata.uid }, revision: number };
    return { type: "recording", action: patch(ControllerRevisions, same.metadata, { type: "merge", body }) };
  }
  const collisionCount = owner.status?.collisionCount ?? 0;
  const hash = templateHash(owner.spec.template, collisionCount);
  const name = nameWithHash(owner.metadata.name, hash);
  if (history.isNameTaken(name)) return { type: "collision", collisionCount: collisionCount + 1 };
  return { type: "recording", action: record(owner, name, { [hashLabel]: hash }, number) };
}

/** The data is the patch that `kubectl rollout undo` applies. kubectl compares it as text, hence the sorted keys. */
function record(owner: Versioned, name: string, labels: Labels, revision: number): Action {
  const { metadata, spec } = owner;
  return create(ControllerRevisions, {
    metadata: {
      name,
      namespace: metadata.namespace,
      labels: { ...spec.template.metadata?.labels, ...labels },
      annotations: metadata.annotations,
      ownerReferences: [controllerReference(owner)],
    },
    data: withSortedKeys({ spec: { template: { $patch: "replace", ...spec.template } } }),
    revision,
  });
}

/** The template that a revision holds, or undefined if it holds something else. */
export function templateIn(revision: ControllerRevision): PodTemplateSpec | undefined {
  const stored = valueAt(revision.data, ["spec", "template"]);
  if (!isRecord(stored) || !isRecord(stored.metadata) || !isRecord(stored.spec)) return undefined;
  // Kubernetes before 1.34 wrote a null creationTimestamp into every template.
  const metadata = { ...stored.metadata, creationTimestamp: stored.metadata.creationTimestamp ?? undefined };
  // The API checks it in full when a pod is made from it.
  const holder = { apiVersion: "v1", kind: "PodTemplate", template: { metadata, spec: stored.spec } };
  return expectType(PodTemplates, holder).template;
}

/** Deletes the oldest revisions beyond the limit, of those that are no longer in use. */
export function pruneHistory(
  owner: Versioned,
  history: History,
  isInUse: (revision: ControllerRevision) => boolean,
): Action[] {
  const limit = owner.spec.revisionHistoryLimit ?? DEFAULT_HISTORY_LIMIT;
  if (history.owned.length <= limit || limit < 0) return [];
  const unused = inOrder(history.owned).filter((revision) => !isInUse(revision));
  return unused.slice(0, Math.max(unused.length - limit, 0)).map((revision) => remove(ControllerRevisions, revision));
}

function inOrder(revisions: readonly ControllerRevision[]): ControllerRevision[] {
  return sortedBy(revisions, (revision) => [Number(revision.revision), createdAtMs(revision)]);
}

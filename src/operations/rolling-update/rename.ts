/**
 * An object cannot change its name, so a rename hands the running pods over to a copy:
 *
 * 1. The copy is created at size 0, with one more label in its selector, so that it claims no pod yet.
 * 2. The original is deleted, leaving its pods behind.
 * 3. One write gives the copy its true selector and size, and it adopts them.
 *
 * At every moment one of the two exists and says what is left to do.
 */
import { ReplicationControllers } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { withLabels } from "../../rules/pod-template.ts";
import { observed, removeController, type Update, unobserved } from "./following.ts";
import {
  type Controller,
  change,
  DESIRED_REPLICAS,
  erasedMarks,
  markedReplicas,
  NEXT_CONTROLLER,
  withoutMarks,
} from "./marks.ts";

export const RENAMING_LABEL = "flotilla.dev/renaming";

export function isUnfinishedCopy({ spec }: Controller): boolean {
  return own(spec.selector, RENAMING_LABEL) !== undefined;
}

export async function rename(update: Update, original: Controller, name: string): Promise<void> {
  const { metadata, spec } = original;
  const label = { [RENAMING_LABEL]: "true" };
  const marks = {
    [NEXT_CONTROLLER]: metadata.name,
    [DESIRED_REPLICAS]: String(markedReplicas(original, DESIRED_REPLICAS)),
  };
  const copy = await update.operation.client.create(ReplicationControllers, {
    metadata: {
      name,
      namespace: metadata.namespace,
      labels: metadata.labels,
      annotations: { ...withoutMarks(metadata.annotations), ...marks },
    },
    spec: {
      ...spec,
      replicas: 0,
      selector: { ...spec.selector, ...label },
      template: spec.template && withLabels(spec.template, label),
    },
  });
  await finishRename(update, copy, original);
}

export async function finishRename(update: Update, copy: Controller, original: Controller | undefined): Promise<void> {
  const { operation, request } = update;
  operation.report(`Handing the new pods over to ${copy.metadata.name}`);
  if (original) await removeController(update, original, "Orphan");
  const noLabel = { [RENAMING_LABEL]: null };
  const replicas = markedReplicas(copy, DESIRED_REPLICAS);
  const spec = { replicas, selector: noLabel, template: { metadata: { labels: noLabel } } };
  const renamed = await change(operation.client, copy, { annotations: erasedMarks(), spec });
  await operation.until(() => (observed(update, renamed) ? undefined : unobserved(renamed)), request.timeoutMs);
}

import { isNotFound } from "../../api/errors.ts";
import { formatLabels, hasLabels } from "../../api/labels.ts";
import { controllerOf } from "../../api/object.ts";
import { type Pod, Pods } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { isPodActive } from "../../rules/pod-status.ts";
import { observed, type Update, unobserved } from "./following.ts";
import { type Controller, change } from "./marks.ts";
import { oldLabelValue, templateOf } from "./successor.ts";

/**
 * Narrows the old controller's selector with the label key, so that it cannot select the new pods. The label goes on
 * the template, then the pods, and the selector last: in any other order the controller would disown a pod.
 */
export async function separate(update: Update, old: Controller): Promise<Controller> {
  const { operation, request } = update;
  const { client } = operation;
  const key = request.deploymentLabelKey;
  if (own(old.spec.selector, key) !== undefined) return old;
  const label = { [key]: oldLabelValue(old, key) };
  operation.report(`Labelling the pods of ${old.metadata.name} with ${formatLabels(label)}`);

  const hasLabel = hasLabels(label, templateOf(old).metadata?.labels);
  const labelled = hasLabel ? old : await change(client, old, { spec: { template: { metadata: { labels: label } } } });
  await operation.until(() => (observed(update, labelled) ? undefined : unobserved(old)), request.timeoutMs);

  const listPods = async (): Promise<Pod[]> => {
    const query = { namespace: request.namespace, labelSelector: formatLabels(old.spec.selector) };
    return (await client.list(Pods, query)).items.filter((pod) => controllerOf(pod)?.uid === old.metadata.uid);
  };
  for (const { metadata } of await listPods()) {
    if (hasLabels(label, metadata.labels)) continue;
    operation.signal.throwIfAborted();
    const body = { metadata: { labels: label } };
    await client.patch(Pods, metadata, { type: "merge", body }).catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
    });
  }

  // The controller reads pods from a cache. Its count of fully labelled ones shows when that has caught up.
  const templateLabels = templateOf(labelled).metadata?.labels ?? {};
  await operation.until(async () => {
    const counted = observed(update, labelled)?.status?.fullyLabeledReplicas ?? 0;
    const actual = (await listPods()).filter(
      (pod) => isPodActive(pod) && hasLabels(templateLabels, pod.metadata.labels),
    );
    return counted >= actual.length ? undefined : unobserved(old);
  }, request.timeoutMs);
  return change(client, old, { spec: { selector: label } });
}

import { createHmac } from "node:crypto";
import { stringifyJson } from "../../api/json.ts";
import { withMetadata } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import type { ConfigMap, Secret } from "../../api/types/core-v1.ts";
import { deepEqual, type JsonRecord, own, valueAt } from "../../api/values.ts";
import { type Action, event } from "../../reconcile/actions.ts";
import {
  CONFIG_FINGERPRINTS,
  type Guardable,
  hasOptedIn,
  RESTART_ON_CONFIG_CHANGE,
  recordIn,
  withConfigStamp,
} from "../../rules/guards.ts";
import { withSortedKeys } from "../../rules/pod-template.ts";
import { type ConfigSource, configSourcesOf } from "./config-sources.ts";
import { rewrite } from "./guarded.ts";

export type Observed = {
  readonly workload: Guardable;
  /** The cluster's key. Without it, nobody can test a guess at a Secret against its fingerprint. */
  readonly key: string;
  readonly find: (source: ConfigSource) => ConfigMap | Secret | undefined;
};

const FINGERPRINT_LENGTH = 16;
/** The entry that shows which key and workload the others were made for. */
const BASIS = "basis";

/** The new fingerprints and the stamp that rolls the pods go in one write, so no change is missed or acted on twice. */
export function plan(observed: Observed, nowMs: number): Action[] {
  const { workload, find } = observed;
  if (!hasOptedIn(workload, RESTART_ON_CONFIG_CHANGE)) return forget(workload);
  const recorded = recordIn(workload, CONFIG_FINGERPRINTS);
  const basis = fingerprint(observed, BASIS);
  // Those of another key, or from a manifest that was copied, say nothing about the data here.
  const before = recorded[BASIS] === basis ? recorded : {};

  const sources = configSourcesOf(workload.spec.template.spec);
  const now = sources.flatMap((source): [string, unknown][] => {
    const object = find(source);
    // No new pod could start without a required one, so its going changes nothing until it is back.
    const value =
      object || source.isOptional ? fingerprint(observed, [source.id, dataOf(object)]) : own(before, source.id);
    return value === undefined ? [] : [[source.id, value]];
  });
  const changed = now.filter(([id, value]) => (own(before, id) ?? value) !== value).map(([id]) => id);
  // Until a rollout is over it may be undone, and the sources that it dropped would be in use again.
  const after = { ...(isRolledOut(workload) ? {} : before), [BASIS]: basis, ...Object.fromEntries(now) };
  if (deepEqual(after, recorded)) return [];

  const annotations = { ...workload.metadata.annotations, [CONFIG_FINGERPRINTS]: stringifyJson(after) };
  const annotated = withMetadata(workload, { annotations });
  if (changed.length === 0) return rewrite(annotated, workload.spec.template);
  // The generation tells apart two changes in one second.
  const stamp = `${formatTime(nowMs)}, after generation ${workload.metadata.generation}`;
  const message = `Rolling the pods, because the data of ${changed.join(", ")} changed.`;
  const onDone = (): Action[] => [event(workload, "ConfigChanged", message)];
  return rewrite(annotated, withConfigStamp(workload.spec.template, stamp), { onDone });
}

function forget(workload: Guardable): Action[] {
  const { [CONFIG_FINGERPRINTS]: fingerprints, ...annotations } = workload.metadata.annotations ?? {};
  return fingerprints === undefined ? [] : rewrite(withMetadata(workload, { annotations }), workload.spec.template);
}

/** An optional source that is missing gives a pod what an empty one does. */
function dataOf(object: ConfigMap | Secret | undefined): JsonRecord {
  return { data: object?.data ?? {}, binaryData: valueAt(object, ["binaryData"]) ?? {} };
}

/** The workload's uid goes in too, so that nobody can have a guess fingerprinted on a workload of their own. */
function fingerprint({ workload, key }: Observed, value: unknown): string {
  const hmac = createHmac("sha256", key).update(stringifyJson([workload.metadata.uid, withSortedKeys(value)]));
  return hmac.digest("hex").slice(0, FINGERPRINT_LENGTH);
}

function isRolledOut({ metadata, status }: Guardable): boolean {
  const count = (field: string): number => Number(valueAt(status, [field]) ?? 0);
  // A workload has the fields of a DaemonSet or those of the other two kinds, and the rest count as zero.
  const pods = count("replicas") + count("desiredNumberScheduled");
  const updated = count("updatedReplicas") + count("updatedNumberScheduled");
  const available = count("availableReplicas") + count("numberAvailable");
  return count("observedGeneration") >= (metadata.generation ?? 0) && updated === pods && available === pods;
}

/**
 * A Scale is a view of one field of its parent. A write to it is tracked on the Scale, as if the owners of the
 * parent's replicas owned its `spec.replicas`, and the outcome is carried back.
 */
import { builtinSchema } from "../../api/schema/builtin.ts";
import type { JsonRecord } from "../../api/values.ts";
import { applyConfiguration } from "./apply.ts";
import {
  type Entries,
  entriesOf,
  fieldsOf,
  isSameManager,
  settle,
  type Writer,
  withEntries,
  withFields,
} from "./entries.ts";
import { difference, intersection, setOfPath } from "./field-set.ts";
import { fieldStep } from "./steps.ts";
import { trackUpdate } from "./track-update.ts";

export type ScaleTarget = {
  readonly parent: JsonRecord;
  /** Where the parent keeps its count, such as ["spec", "replicas"]. */
  readonly replicasPath: readonly string[];
  /** The autoscaling/v1 Scale that a GET would return now. */
  readonly scale: JsonRecord;
};

const SCALE_REPLICAS = setOfPath(["spec", "replicas"].map(fieldStep));

/** The parent's managedFields after an update or patch of its Scale. `writer.apiVersion` is the parent's. */
export function trackScale(target: ScaleTarget, nextScale: JsonRecord, writer: Writer): Entries | undefined {
  const schema = builtinSchema("autoscaling/v1", "Scale");
  return parentEntries(target, trackUpdate(schema, trackedScale(target), nextScale, writer));
}

/** The Scale after an apply, and its parent's managedFields. `writer.apiVersion` is the parent's. */
export function applyScale(
  target: ScaleTarget,
  applied: JsonRecord,
  writer: Writer,
  force: boolean,
): { readonly scale: JsonRecord; readonly managedFields: Entries | undefined } {
  const schema = builtinSchema("autoscaling/v1", "Scale");
  const scale = applyConfiguration(schema, trackedScale(target), applied, writer, force);
  return { scale: withEntries(scale, undefined), managedFields: parentEntries(target, entriesOf(scale)) };
}

function trackedScale({ parent, replicasPath, scale }: ScaleTarget): JsonRecord {
  const replicas = setOfPath(replicasPath.map(fieldStep));
  const owners = (entriesOf(parent) ?? []).filter((entry) => intersection(replicas, fieldsOf(entry)));
  return withEntries(
    scale,
    owners.map((entry) => withFields(entry, SCALE_REPLICAS)),
  );
}

function parentEntries({ parent, replicasPath }: ScaleTarget, scaleEntries: Entries = []): Entries | undefined {
  const replicas = setOfPath(replicasPath.map(fieldStep));
  const entries = entriesOf(parent) ?? [];
  const owners = scaleEntries.filter((entry) => intersection(SCALE_REPLICAS, fieldsOf(entry)));
  const updated = entries.map((entry) => {
    const stillOwns = owners.some((owner) => isSameManager(owner, entry));
    return stillOwns ? entry : withFields(entry, difference(fieldsOf(entry), replicas));
  });
  // Kubernetes records no time for these entries.
  const added = owners
    .filter((owner) => !entries.some((entry) => isSameManager(owner, entry)))
    .map(({ time: _time, ...owner }) => withFields(owner, replicas));
  return settle([...updated, ...added], entries);
}

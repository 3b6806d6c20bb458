import { internalError, invalidObject, notFound } from "../../api/errors.ts";
import { invalid } from "../../api/field-errors.ts";
import { type KubeObject, withMetadata } from "../../api/object.ts";
import { expectType } from "../../api/resource-type.ts";
import { Scales } from "../../api/types/autoscaling-v1.ts";
import type { ManagedFieldsEntry } from "../../api/types/meta-v1.ts";
import { isRecord, type JsonRecord, own, valueAt } from "../../api/values.ts";
import { type Column, nameColumn } from "../columns.ts";
import { applyScale, trackScale } from "../managed-fields/scale.ts";
import type { FieldPath, Resource } from "../resource.ts";
import { admissionOf, mutated } from "./admit.ts";
import { type Call, keyIn, nameIn, type Outcome } from "./call.ts";
import { builtinBody, decode, decodeRequest, inPlace } from "./decode.ts";
import { checkPreconditions } from "./delete.ts";
import { configurationIn, patched } from "./patch.ts";
import { findCommitted } from "./read.ts";
import { writerOf } from "./rules.ts";
import { checkResourceVersion, save, successorOf } from "./update.ts";

type ScaleRules = NonNullable<Resource["scale"]>;
type Proposal = { readonly scale: KubeObject; readonly managedFields: readonly ManagedFieldsEntry[] | undefined };

function replicasColumn(name: string, part: string, description: string): Column<KubeObject> {
  return { name, type: "integer", description, cell: (scale) => valueAt(scale, [part, "replicas"]) ?? 0 };
}

export const SCALE_COLUMNS: readonly Column<KubeObject>[] = [
  nameColumn,
  replicasColumn("Desired", "spec", "How many replicas there should be."),
  replicasColumn("Available", "status", "How many replicas there are."),
];

/** A Scale is a view of its parent: the same identity and version, and the replica counts. */
function scaleOf(rules: ScaleRules, parent: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = parent.metadata;
  const scale = {
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: valueAt(parent, rules.specReplicas) },
    status: { replicas: valueAt(parent, rules.statusReplicas), selector: rules.selector(parent) },
  };
  return decode(builtinBody(Scales), scale, undefined).object;
}

function withValueAt(record: JsonRecord, [field = "", ...rest]: FieldPath, value: unknown): JsonRecord {
  const inner = own(record, field);
  return { ...record, [field]: rest.length === 0 ? value : withValueAt(isRecord(inner) ? inner : {}, rest, value) };
}

export async function getScale(call: Call, rules: ScaleRules): Promise<Outcome> {
  const { object } = await findCommitted(call);
  if (valueAt(object, rules.specReplicas) === undefined) {
    throw internalError(`the spec replicas field ".${rules.specReplicas.join(".")}" does not exist`);
  }
  return { type: "other", code: 200, value: scaleOf(rules, object) };
}

function propose(call: Call, rules: ScaleRules, parent: KubeObject, current: KubeObject): Proposal {
  const { verb, patchType, options } = call.request;
  const body = builtinBody(Scales);
  const target = { parent, replicasPath: rules.specReplicas, scale: current };
  if (patchType === "apply") {
    const result = applyScale(target, configurationIn(call, body), writerOf(call), options.force ?? false);
    return { scale: inPlace(call, decode(body, result.scale, current).object), managedFields: result.managedFields };
  }
  const scale = verb === "patch" ? patched(call, body, current) : decodeRequest(call, body, current);
  return { scale, managedFields: trackScale(target, scale, writerOf(call)) };
}

/** Admission sees the Scale. The parent then takes the new count as it would take any other update. */
export function writeScale(call: Call, rules: ScaleRules): Promise<Outcome> {
  const { resource, storage } = call;
  const name = nameIn(call);
  return storage.retrying(async () => {
    const found = await storage.findLatest(resource, keyIn(call));
    if (found === undefined) throw notFound(resource.type, name);
    const parent = found.served.object;
    const previous = scaleOf(rules, parent);
    const { scale, managedFields } = propose(call, rules, parent, previous);
    checkPreconditions(call, parent, { uid: scale.metadata.uid || undefined });
    if (scale.metadata.resourceVersion) checkResourceVersion(call, scale.metadata.resourceVersion, parent);

    const admission = admissionOf(call, {
      operation: "UPDATE",
      body: builtinBody(Scales),
      name,
      object: scale,
      previous,
    });
    const admitted = expectType(Scales, await mutated(call, admission));
    const replicas = admitted.spec.replicas ?? 0;
    if (replicas < 0) {
      throw invalidObject(Scales, name, [invalid("spec.replicas", replicas, "must be greater than or equal to 0")]);
    }
    await call.admission.validate({ ...admission, object: admitted });

    const resized = withMetadata(
      { ...parent, ...withValueAt(parent, rules.specReplicas, replicas) },
      { managedFields },
    );
    const transaction = storage.begin();
    const saved = await save(call, found, successorOf(call, parent, resized, transaction), { transaction });
    return { type: "other", code: 200, value: scaleOf(rules, saved.object) };
  });
}

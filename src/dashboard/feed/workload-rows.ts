import { controllerOf, type KubeObject } from "../../api/object.ts";
import { DaemonSets } from "../../api/types/apps-v1.ts";
import { Jobs } from "../../api/types/batch-v1.ts";
import { isList, valueAt } from "../../api/values.ts";
import { detailed } from "../../operations/wording.ts";
import { failuresOf, workloadOf } from "../../operations/workload.ts";
import { type Revision, revisionNumberOf, templateOfRevision } from "../../rules/revisions.ts";
import type { RevisionRow, WorkloadRow } from "../protocol.ts";
import { commonOf, workloadId } from "./rows.ts";

function imagesIn(template: unknown): string[] {
  const containers = valueAt(template, ["spec", "containers"]);
  return isList(containers) ? containers.map((container) => String(valueAt(container, ["image"]) ?? "")) : [];
}

/** Undefined for what another workload stands for, and for a Job that has succeeded. */
function countsOf(object: KubeObject): Pick<WorkloadRow, "desired" | "ready"> | undefined {
  if (Jobs.is(object)) {
    const { active = 0, ready = 0, completionTime } = object.status ?? {};
    return completionTime ? undefined : { desired: active, ready };
  }
  const isSubordinate = ["Deployment", "DeploymentConfig"].includes(controllerOf(object)?.kind ?? "");
  const workload = isSubordinate ? undefined : workloadOf(object);
  return workload && { desired: workload.wanted, ready: workload.ready };
}

export function workloadRow(object: KubeObject, cluster: string): WorkloadRow | undefined {
  const counts = countsOf(object);
  if (counts === undefined) return undefined;
  const [failure] = failuresOf(object);
  return {
    ...commonOf(object, cluster),
    ...counts,
    type: "workload",
    isScalable: !Jobs.is(object) && !DaemonSets.is(object),
    isPaused: valueAt(object, ["spec", "paused"]) === true,
    images: imagesIn(valueAt(object, ["spec", "template"])),
    problem: failure && detailed(failure.reason, failure.message),
  };
}

export function revisionRow(revision: Revision, cluster: string): RevisionRow | undefined {
  const owner = controllerOf(revision);
  const number = revisionNumberOf(revision);
  if (owner === undefined || number === 0) return undefined;
  return {
    ...commonOf(revision, cluster),
    type: "revision",
    workload: workloadId(owner.kind, revision.metadata.namespace, owner.name),
    number,
    images: imagesIn(templateOfRevision(revision)),
  };
}

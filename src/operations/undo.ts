import { controllerOf, type KubeObject } from "../api/object.ts";
import { ControllerRevisions, Deployments, ReplicaSets } from "../api/types/apps-v1.ts";
import { deepEqual, isRecord, valueAt } from "../api/values.ts";
import type { Client } from "../client/client.ts";
import { UserError } from "../environment/errors.ts";
import { type Revision, revisionNumberOf, templateOfRevision } from "../rules/revisions.ts";
import { memberClient } from "./hub.ts";
import type { OperationOptions } from "./options.ts";
import { resolveTarget, type Target } from "./target.ts";

export type UndoOptions = Pick<OperationOptions, "namespace"> & {
  /** `KIND/NAME` of a Deployment, StatefulSet or DaemonSet. */
  readonly target: string;
  readonly toRevision: number;
  /** A hub keeps no ReplicaSets, so there the history is this member's. */
  readonly historyFrom?: string;
};

async function historyOf(client: Client, { type, ref }: Target): Promise<Revision[]> {
  const owner = await client.get(type, ref);
  const query = { namespace: ref.namespace };
  const page = Deployments.is(owner) ? client.list(ReplicaSets, query) : client.list(ControllerRevisions, query);
  const revisions: readonly Revision[] = (await page).items;
  return revisions.filter((revision) => controllerOf(revision)?.uid === owner.metadata.uid);
}

function templateOf(workload: KubeObject): unknown {
  return valueAt(workload, ["spec", "template"]);
}

/** Puts an earlier pod template back, as `kubectl rollout undo` does. */
export async function undo(client: Client, options: UndoOptions): Promise<void> {
  const { toRevision, historyFrom } = options;
  const target = await resolveTarget(client, options.target, options.namespace);
  const refuse = (why: string): UserError => new UserError(`Cannot roll back ${target.title}: ${why}.`);
  const history = await historyOf(historyFrom ? memberClient(client, historyFrom) : client, target);
  const wanted = history.find((revision) => revisionNumberOf(revision) === toRevision);
  const template = wanted && templateOfRevision(wanted);
  if (template === undefined) throw refuse(`it has no revision ${toRevision}`);

  await client.modify(target.type, target.ref, (workload) => {
    if (!isRecord(workload.spec) || deepEqual(templateOf(workload), template)) return workload;
    if (workload.spec.paused === true) throw refuse("it is paused, and must be resumed first");
    // If the member never had the hub's template as it is, an override rewrites it there, and would spread to all.
    const isFaithful = history.some((revision) => deepEqual(templateOfRevision(revision), templateOf(workload)));
    if (historyFrom && !isFaithful) {
      throw refuse(`its template in ${historyFrom} differs from the hub's. Apply the earlier manifest instead`);
    }
    return { ...workload, spec: { ...workload.spec, template } };
  });
}

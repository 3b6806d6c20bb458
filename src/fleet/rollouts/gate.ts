/**
 * Which revision each member may be sent. The gate is shut from the moment that a RolloutPolicy selects a template,
 * and opens only on what a StagedRollout's status says, so a change cannot outrun the controller that stages it.
 */
import type { Cluster } from "../../api/fleet/cluster.ts";
import {
  RolloutPolicies,
  type RolloutPolicy,
  type RolloutStatus,
  type StagedRollout,
} from "../../api/fleet/rollout.ts";
import type { Work } from "../../api/fleet/work.ts";
import { type KubeObject, withMetadata } from "../../api/object.ts";
import { type Action, consult, recheck } from "../../reconcile/actions.ts";
import { AUTO_ROLLBACK } from "../../rules/guards.ts";
import { annotationOf, withMarks } from "../fields.ts";
import { revisionOf, worksBehind } from "./revisions.ts";
import { isPassed, policyFor, stageOf } from "./stages.ts";

export type Gated = {
  readonly template: KubeObject | undefined;
  readonly works: readonly Work[];
  readonly rollout: StagedRollout | undefined;
  /** Those of the template's namespace. */
  readonly rolloutPolicies: readonly RolloutPolicy[];
};

/** What to make a member's manifest from. */
export type Source = { readonly revision: string; readonly template: KubeObject; readonly hasOverrides?: boolean };

/** `open` means that no rollout has a say, and `shut` that the member must be sent nothing new. */
export type Passage = Source | "open" | "shut";

const POLICY_LAG_MS = 1000;

export function statusFor(template: KubeObject, rollout: StagedRollout | undefined): RolloutStatus | undefined {
  return rollout?.spec.resource.uid === template.metadata.uid ? rollout?.status : undefined;
}

/** The status, unless it has yet to take note of the template's latest change. */
export function currentStatus(template: KubeObject, rollout: StagedRollout | undefined): RolloutStatus | undefined {
  const status = statusFor(template, rollout);
  return status?.revision === revisionOf(template) ? status : undefined;
}

/** A member that undid a bad revision by itself would look healthy at it, and so let it through to the next stage. */
function withoutAutoRollback(template: KubeObject): KubeObject {
  if (annotationOf(template, AUTO_ROLLBACK) === undefined) return template;
  return withMarks(template, { annotations: { [AUTO_ROLLBACK]: undefined } });
}

function allowedRevision(cluster: Cluster, status: RolloutStatus, policy: RolloutPolicy | undefined): string {
  const listed = status.clusters?.find(({ name }) => name === cluster.metadata.name);
  if (listed) return listed.revision;
  return policy && isPassed(stageOf(cluster, policy), status, policy) ? status.revision : status.lastGoodRevision;
}

export function passageTo(cluster: Cluster, gated: Gated & { readonly template: KubeObject }): Passage {
  const { template, works, rollout, rolloutPolicies } = gated;
  const policy = policyFor(template, rolloutPolicies);
  const status = statusFor(template, rollout);
  if (status === undefined) return policy && worksBehind(works, template).length > 0 ? "shut" : "open";

  const revision = allowedRevision(cluster, status, policy);
  if (revision === revisionOf(template)) return { revision, template: withoutAutoRollback(template) };
  const kept = status.revisions?.find(
    (each) => each.name === revision && (each.cluster ?? cluster.metadata.name) === cluster.metadata.name,
  );
  if (kept === undefined) return "shut";
  // Whatever a status holds, it stands for this template and no other object.
  const { apiVersion, kind } = template;
  const { namespace, name, uid } = template.metadata;
  const earlier = withMetadata({ ...kept.manifest, apiVersion, kind }, { namespace, name, uid });
  return { revision, template: withoutAutoRollback(earlier), hasOverrides: kept.cluster !== undefined };
}

/** A policy that was created just before a change may not be cached yet, so the API is asked before one goes out. */
export function unlessNewlyGated(actions: Action[], gated: Gated, nowMs: number): Action[] {
  const { template, works, rollout, rolloutPolicies } = gated;
  const namespace = template?.metadata.namespace;
  if (!template || !namespace || statusFor(template, rollout) || policyFor(template, rolloutPolicies)) return actions;
  if (worksBehind(works, template).length === 0) return actions;
  return [
    consult(async (client) => {
      const { items } = await client.list(RolloutPolicies, { namespace });
      return policyFor(template, items) ? [recheck(nowMs + POLICY_LAG_MS)] : actions;
    }),
  ];
}

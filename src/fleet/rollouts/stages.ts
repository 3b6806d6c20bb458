import type { Cluster } from "../../api/fleet/cluster.ts";
import type { RolloutPolicy, RolloutStatus, Stage } from "../../api/fleet/rollout.ts";
import { isBeingDeleted, type KubeObject } from "../../api/object.ts";
import { matchesAffinity } from "../placement/affinity.ts";
import { NO_MATCH, selectorMatch } from "../placement/selectors.ts";

/** Clusters that no stage names go last. No stage of a policy can have this name. */
const REMAINDER: Stage = { name: "(others)" };

/** The narrowest selector wins, then the name that sorts first. */
export function policyFor(template: KubeObject, policies: readonly RolloutPolicy[]): RolloutPolicy | undefined {
  const narrowness = ({ spec }: RolloutPolicy): number => selectorMatch(spec.resourceSelectors, template);
  return policies
    .filter((policy) => !isBeingDeleted(policy) && narrowness(policy) > NO_MATCH)
    .sort((a, b) => narrowness(b) - narrowness(a) || (a.metadata.name < b.metadata.name ? -1 : 1))[0];
}

export function stagesOf({ spec }: RolloutPolicy): readonly Stage[] {
  return [...spec.stages, REMAINDER];
}

export function stageOf(cluster: Cluster, { spec }: RolloutPolicy): Stage {
  return spec.stages.find(({ clusters }) => matchesAffinity(cluster, clusters)) ?? REMAINDER;
}

/** -1 for none, and for a stage that has been edited out of the policy. */
export function positionOf(stage: string | undefined, policy: RolloutPolicy): number {
  return stagesOf(policy).findIndex(({ name }) => name === stage);
}

/** For a cluster that gets its first replicas during a rollout: whether its stage has had the change already. */
export function isPassed(stage: Stage, status: RolloutStatus, policy: RolloutPolicy): boolean {
  const isSound = status.phase === "Progressing" || status.phase === "AwaitingApproval";
  return isSound && positionOf(stage.name, policy) < positionOf(status.stage, policy);
}

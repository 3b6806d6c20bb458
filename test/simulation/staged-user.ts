import { FAILBACK, FAILBACK_AFTER } from "../../src/api/fleet/names.ts";
import { isHalted, isUnderWay, RolloutPolicies, StagedRollouts } from "../../src/api/fleet/rollout.ts";
import { abortRollout, approveRollout } from "../../src/operations/fleet/rollout.ts";
import { FleetUser } from "./fleet-user.ts";
import { imageOf } from "./pods.ts";
import { NAMESPACE } from "./user.ts";

export const STAGED_APP = "web";
export const CANARY = "eu";
export const SETTLE_SECONDS = 10;
export const FAILBACK_APP = "api";
export const FAILBACK_SECONDS = 15;

const TARGET = { target: `deployment/${STAGED_APP}`, namespace: NAMESPACE };

/**
 * Rolls `web` out in stages, with a copy in every member. `api` is divided evenly, and asks for failback. Members are
 * drained too, though never the canary, which would then have nothing to try a change on.
 */
export class StagedUser extends FleetUser {
  #drains;
  #needsApproval = this.dice.chance(0.3);
  #approved = new Set();

  constructor(hub, memberNames, drains) {
    super(hub, memberNames);
    this.apps = this.apps.filter(({ type }) => type.kind === "Deployment");
    this.#drains = drains;
  }

  get habits() {
    return ["scale", "roll", "roll", "rollBadly", "approve", "approve", "abort", "drainMember", "drainMember"];
  }

  async setUp() {
    await super.setUp();
    const stages = [
      { name: "canary", clusters: { clusterNames: [CANARY] }, settleSeconds: SETTLE_SECONDS },
      { name: "rest", maxConcurrent: this.dice.between(1, 2), approval: this.#needsApproval },
    ];
    const resourceSelectors = [{ apiVersion: "apps/v1", kind: "Deployment", name: STAGED_APP }];
    await this.cluster.client.create(RolloutPolicies, {
      metadata: { namespace: NAMESPACE, name: STAGED_APP },
      spec: { resourceSelectors, stages, progressDeadlineSeconds: 90, onFailure: "Rollback" },
    });
  }

  /** Bad images are for the hub to undo, and a drain uncordons its own member. */
  async tidyUp() {}

  async attend() {
    await this.approve();
  }

  policyFor(app) {
    const { metadata, spec } = super.policyFor(app);
    const clusterAffinity = { clusterNames: this.memberNames };
    if (app.name === STAGED_APP) {
      const replicaScheduling = { replicaSchedulingType: "Duplicated" };
      return { metadata, spec: { ...spec, placement: { clusterAffinity, replicaScheduling } } };
    }
    const staticWeightList = this.memberNames.map((name) => ({ targetCluster: { clusterNames: [name] }, weight: 1 }));
    const replicaScheduling = { replicaSchedulingType: "Divided", weightPreference: { staticWeightList } };
    return {
      metadata: { ...metadata, annotations: { [FAILBACK]: "true", [FAILBACK_AFTER]: String(FAILBACK_SECONDS) } },
      spec: { ...spec, placement: { clusterAffinity, replicaScheduling } },
    };
  }

  /** With no pods, any image is healthy. */
  mayScale({ metadata }, replicas) {
    return replicas > 0 || metadata.name !== STAGED_APP;
  }

  canRecover({ metadata }) {
    return metadata.name === STAGED_APP;
  }

  /** Whether the user has no objection to this image going beyond the canary. */
  allows(image) {
    return !this.#needsApproval || this.#approved.has(image);
  }

  #status() {
    return this.cluster.disk.list(StagedRollouts)[0]?.status;
  }

  async approve() {
    const { phase, revision, revisions } = this.#status() ?? {};
    if (!isHalted(phase)) return;
    const image = imageOf(revisions.find(({ name }) => name === revision).manifest);
    this.announce("approve a stage", image);
    this.#approved.add(image);
    await approveRollout(this.cluster.client, TARGET);
  }

  async abort() {
    if (!isUnderWay(this.#status()?.phase)) return;
    this.announce("abort a rollout", STAGED_APP);
    await abortRollout(this.cluster.client, TARGET);
  }

  async drainMember() {
    const name = this.dice.pick(this.memberNames.filter((each) => each !== CANARY));
    if (this.#drains.isBusy) return;
    this.announce("drain a member", name);
    this.#drains.begin(name);
  }
}

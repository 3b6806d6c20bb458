import { StagedRollouts } from "../../src/api/fleet/rollout.ts";
import { nameOf } from "./convergence.ts";
import { placementProblems } from "./fleet-convergence.ts";
import { BAD_IMAGE } from "./machine.ts";
import { goodImage } from "./manifests.ts";
import { imageOf, isAvailable } from "./pods.ts";
import { CANARY, SETTLE_SECONDS, STAGED_APP } from "./staged-user.ts";

/**
 * No other member is given an image until the canary has had a ready pod of it for the settle time, nor before the user has
 * approved it, if the policy asks for that. So a bad image reaches the canary alone.
 */
export class Stages {
  #fleet;
  #user;
  /** When the canary first had a ready pod of each image. */
  #readySinceMs = new Map();

  constructor(fleet, user) {
    this.#fleet = fleet;
    this.#user = user;
    for (const member of fleet.members) {
      member.disk.observers.push((current, previous) => {
        if (member.name === CANARY) this.#noteProof(current);
        else if (current?.kind === "Deployment" && current.metadata.name === STAGED_APP) {
          if (previous === undefined || imageOf(previous) !== imageOf(current)) this.#check(imageOf(current), member);
        }
      });
    }
  }

  /** A rollout ends complete or rolled back. A good image may be rolled back too, if a fault made it miss its deadline. */
  *problems(found) {
    const { template, copies } = found;
    const phase = this.#fleet.hub.disk.list(StagedRollouts)[0]?.status?.phase;
    if (phase === "Complete") return yield* placementProblems(found);
    if (phase !== "RolledBack") return yield `the rollout of ${nameOf(template)} is ${phase}`;
    const images = [...new Set(copies.map(({ copy }) => imageOf(copy)))];
    if (images.length !== 1 || images.includes(BAD_IMAGE)) yield `${nameOf(template)} was rolled back to [${images}]`;
    const whole = copies.filter(({ copy }) => copy.spec.replicas === template.spec.replicas);
    if (whole.length < this.#fleet.members.length) yield `${nameOf(template)} is not at its full size in every member`;
  }

  #noteProof(pod) {
    const isProof = pod?.kind === "Pod" && pod.metadata.labels.app === STAGED_APP && isAvailable(pod);
    if (isProof && !this.#readySinceMs.has(imageOf(pod)))
      this.#readySinceMs.set(imageOf(pod), this.#fleet.hub.world.elapsedMs);
  }

  #check(image, { name, world }) {
    // The first deployment goes everywhere at once.
    if (image === goodImage(0)) return;
    world.count("checks of stages");
    const settledMs = world.elapsedMs - (this.#readySinceMs.get(image) ?? world.elapsedMs);
    if (settledMs < SETTLE_SECONDS * 1000) world.fail(`${image} reached ${name} before it had settled in ${CANARY}`);
    if (!this.#user.allows(image)) world.fail(`${image} reached ${name} without approval`);
  }
}

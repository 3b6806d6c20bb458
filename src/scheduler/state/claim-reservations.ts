import { keyOf } from "../../api/object.ts";
import type { PersistentVolume, PersistentVolumeClaim } from "../../api/types/core-v1.ts";

/** How an unbound claim gets its storage: from this volume or, without one, by provisioning for this node. */
export type ClaimPlan = {
  readonly claim: PersistentVolumeClaim;
  readonly nodeName: string;
  readonly volume?: PersistentVolume;
};

/** Plans that the caches may not show yet. Pods that share a claim share its plan. */
export class ClaimReservations {
  readonly #byClaim = new Map<string, { readonly plan: ClaimPlan; holders: number }>();
  readonly #volumeNames = new Set<string>();

  planFor(claim: PersistentVolumeClaim): ClaimPlan | undefined {
    return this.#byClaim.get(keyOf(claim))?.plan;
  }

  isReserved(volume: PersistentVolume): boolean {
    return this.#volumeNames.has(volume.metadata.name);
  }

  reserve(plan: ClaimPlan): void {
    const reservation = this.#byClaim.get(keyOf(plan.claim)) ?? { plan, holders: 0 };
    reservation.holders++;
    this.#byClaim.set(keyOf(plan.claim), reservation);
    if (reservation.plan.volume) this.#volumeNames.add(reservation.plan.volume.metadata.name);
  }

  release({ claim }: ClaimPlan): void {
    const reservation = this.#byClaim.get(keyOf(claim));
    if (reservation === undefined || --reservation.holders > 0) return;
    this.#byClaim.delete(keyOf(claim));
    if (reservation.plan.volume) this.#volumeNames.delete(reservation.plan.volume.metadata.name);
  }
}

import { matchesSelector } from "../../api/labels.ts";
import { controllerOf, isBeingDeleted, keyOf, keyOfRef } from "../../api/object.ts";
import { toUnits } from "../../api/quantity.ts";
import type { Node, PersistentVolume, PersistentVolumeClaim, Pod } from "../../api/types/core-v1.ts";
import type { CSIStorageCapacity, StorageClass } from "../../api/types/storage-v1.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import type { Misfit } from "../../rules/fit.ts";
import {
  bestVolumeFor,
  canProvisionOn,
  claimNamesOf,
  ephemeralClaimName,
  isClaimBound,
  isReachableFrom,
  SELECTED_NODE_ANNOTATION,
  storageClassNameOf,
  waitsForConsumer,
} from "../../rules/volumes.ts";
import type { Catalog } from "../state/catalog.ts";
import type { ClaimPlan } from "../state/claim-reservations.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { lasting } from "./filter.ts";

/** A claim that waits for its first pod, with the volumes that it could take. */
type WaitingClaim = {
  readonly claim: PersistentVolumeClaim;
  readonly storageClass: StorageClass;
  readonly volumes: readonly PersistentVolume[];
};

export type PodClaims = {
  readonly all: readonly PersistentVolumeClaim[];
  /** Smallest first, which is the order in which they choose. */
  readonly waiting: readonly WaitingClaim[];
  /** Why the pod cannot go anywhere for now. */
  readonly problem?: string;
};

export type ClaimsVerdict = { readonly fits: true; readonly plans: readonly ClaimPlan[] } | Misfit;

const NO_CLAIMS: PodClaims = { all: [], waiting: [] };
const NO_VOLUME = "node(s) didn't find available persistent volumes to bind";

/** A volume is found by the claim that it names or, if it is free, by its class. */
const byOffer: Indexer<PersistentVolume> = (volume) => [claimKeyOn(volume) ?? `class ${storageClassNameOf(volume)}`];
const byClass: Indexer<CSIStorageCapacity> = ({ storageClassName }) => [storageClassName];

export function claimKeyOn({ spec: { claimRef } }: PersistentVolume): string | undefined {
  return claimRef && keyOfRef({ namespace: claimRef.namespace, name: claimRef.name ?? "" });
}

export function readClaims(pod: Pod, state: ClusterState): PodClaims {
  const { catalog, claimReservations } = state;
  const all: PersistentVolumeClaim[] = [];
  const waiting: WaitingClaim[] = [];
  for (const name of new Set(claimNamesOf(pod))) {
    const claim = catalog.claims.get(keyOfRef({ namespace: pod.metadata.namespace, name }));
    const problem = problemWith(claim, name, pod);
    if (claim === undefined || problem !== undefined) return { ...NO_CLAIMS, problem };
    all.push(claim);
    if (isClaimBound(claim)) continue;
    const storageClass = catalog.storageClasses.get(storageClassNameOf(claim));
    if (storageClass === undefined || !waitsForConsumer(storageClass) || claim.spec.volumeName) {
      return { ...NO_CLAIMS, problem: "pod has unbound immediate PersistentVolumeClaims" };
    }
    const offers = catalog.volumes.index(byOffer);
    const free = offers
      .get(`class ${storageClass.metadata.name}`)
      .filter((each) => !claimReservations.isReserved(each));
    waiting.push({ claim, storageClass, volumes: [...offers.get(keyOf(claim)), ...free] });
  }
  return { all, waiting: waiting.sort((a, b) => requestedBytes(a.claim) - requestedBytes(b.claim)) };
}

function problemWith(claim: PersistentVolumeClaim | undefined, name: string, pod: Pod): string | undefined {
  const subject = `persistentvolumeclaim "${name}"`;
  const isEphemeral = pod.spec.volumes?.some((each) => each.ephemeral && ephemeralClaimName(pod, each.name) === name);
  if (claim === undefined) {
    return isEphemeral ? `waiting for ephemeral volume controller to create the ${subject}` : `${subject} not found`;
  }
  if (claim.status?.phase === "Lost")
    return `${subject} bound to non-existent persistentvolume "${claim.spec.volumeName}"`;
  if (isBeingDeleted(claim)) return `${subject} is being deleted`;
  const isForeign = isEphemeral && controllerOf(claim)?.uid !== pod.metadata.uid;
  return isForeign ? `PVC ${keyOf(claim)} was not created for pod ${keyOf(pod)} (pod is not owner)` : undefined;
}

/** Finds storage on this node for every waiting claim: an existing volume if one suits, or else a new one. */
export function planClaims({ waiting }: PodClaims, node: Node, state: ClusterState): ClaimsVerdict {
  const plans: ClaimPlan[] = [];
  for (const each of waiting) {
    const outcome = planClaim(each, node, plans, state);
    if ("fits" in outcome) return outcome;
    plans.push(outcome);
  }
  return { fits: true, plans };
}

function planClaim(
  waiting: WaitingClaim,
  node: Node,
  earlier: readonly ClaimPlan[],
  state: ClusterState,
): ClaimPlan | Misfit {
  const { claim, storageClass, volumes } = waiting;
  const nodeName = node.metadata.name;
  const { name } = claim.metadata;
  const reserved = state.claimReservations.planFor(claim);
  if (reserved?.volume) {
    return isReachableFrom(reserved.volume, node)
      ? reserved
      : lasting(NO_VOLUME, `it cannot reach the volume of ${name}`);
  }
  const selected = reserved?.nodeName ?? claim.metadata.annotations?.[SELECTED_NODE_ANNOTATION];
  if (selected === nodeName) return { claim, nodeName };
  if (selected) return lasting(NO_VOLUME, `claim ${name} is being provisioned for ${selected}`);

  const untaken = volumes.filter((volume) => !earlier.some((plan) => plan.volume === volume));
  const volume = bestVolumeFor(claim, untaken, node);
  if (volume) return { claim, nodeName, volume };
  if (!canProvisionOn(storageClass, node)) {
    return lasting(
      NO_VOLUME,
      `no volume here suits claim ${name}, and class ${storageClass.metadata.name} cannot make one`,
    );
  }
  if (hasCapacity(waiting, node, state.catalog)) return { claim, nodeName };
  return lasting(
    "node(s) did not have enough free storage",
    `its storage driver reports too little space for claim ${name}`,
  );
}

/** Only a driver that publishes its capacity is held to it. */
function hasCapacity({ claim, storageClass }: WaitingClaim, node: Node, { csiDrivers, capacities }: Catalog): boolean {
  if (!csiDrivers.get(storageClass.provisioner)?.spec.storageCapacity) return true;
  const isEnough = ({ maximumVolumeSize, capacity = "0", nodeTopology }: CSIStorageCapacity): boolean =>
    matchesSelector(nodeTopology, node.metadata.labels) &&
    toUnits(maximumVolumeSize ?? capacity) >= requestedBytes(claim);
  return capacities.index(byClass).get(storageClass.metadata.name).some(isEnough);
}

function requestedBytes({ spec }: PersistentVolumeClaim): number {
  return toUnits(spec.resources?.requests?.storage ?? "0");
}

import { keyOf } from "../../api/object.ts";
import type { Node, PersistentVolume, PersistentVolumeClaim } from "../../api/types/core-v1.ts";
import { FITS, type Verdict } from "../../rules/fit.ts";
import { isClaimBound, isReachableFrom, storageClassNameOf } from "../../rules/volumes.ts";
import type { Catalog } from "../state/catalog.ts";
import type { ClusterState } from "../state/cluster-state.ts";
import { labelOf, type NodeState, ZONE_LABEL } from "../state/node-state.ts";
import { type PodClaims, planClaims } from "./claims.ts";
import { crowding, type Filter, filterBy, lasting } from "./filter.ts";

/** Older volumes say where they are with labels, under either of two names, instead of node affinity. */
const PLACE_LABELS = [
  [ZONE_LABEL, "failure-domain.beta.kubernetes.io/zone"],
  ["topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"],
];
const PLACE_SEPARATOR = "__";

export function volumeFilters(claims: PodClaims, state: ClusterState): Filter[] {
  if (claims.all.length === 0) return [];
  const exclusive = claims.all.filter(({ spec }) => spec.accessModes?.includes("ReadWriteOncePod"));
  return [
    ...exclusive.map((claim) => exclusiveUseFilter(claim, state)),
    filterBy("storage", (node) => fitsVolumeLimits(claims.all, node, state.catalog)),
    ...claims.all.filter(isClaimBound).map((claim) => boundVolumeFilter(claim, state.catalog)),
    filterBy("storage", ({ node }) => planClaims(claims, node, state)),
  ];
}

function exclusiveUseFilter(claim: PersistentVolumeClaim, { claimUsers }: ClusterState): Filter {
  const key = keyOf(claim);
  const inUse = crowding(
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod",
    `another pod uses claim ${claim.metadata.name}`,
  );
  return filterBy("storage", () => (claimUsers.has(key) ? inUse : FITS));
}

function boundVolumeFilter({ spec: { volumeName = "" } }: PersistentVolumeClaim, { volumes }: Catalog): Filter {
  const volume = volumes.get(volumeName);
  const missing = lasting(
    "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
    `volume ${volumeName} does not exist`,
  );
  const unreachable = lasting(
    "node(s) didn't match PersistentVolume's node affinity",
    `it cannot reach volume ${volumeName}`,
  );
  const elsewhere = lasting(
    "node(s) had no available volume zone",
    `volume ${volumeName} is in another zone or region`,
  );
  return filterBy("storage", ({ node }) => {
    if (volume === undefined) return missing;
    if (!isReachableFrom(volume, node)) return unreachable;
    return isInSamePlace(volume, node) ? FITS : elsewhere;
  });
}

/** A node that does not say where it is passes: its cluster is taken to have one zone. */
function isInSamePlace({ metadata: { labels } }: PersistentVolume, node: Node): boolean {
  if (labels === undefined || PLACE_LABELS.flat().every((key) => labelOf(node, key) === undefined)) return true;
  return PLACE_LABELS.every((synonyms) => {
    const places = synonyms.flatMap((key) => labels[key]?.split(PLACE_SEPARATOR) ?? []);
    return places.length === 0 || places.some((place) => synonyms.some((key) => labelOf(node, key) === place));
  });
}

/** A CSI driver may limit how many of its volumes one node attaches. A claim that is there already adds none. */
function fitsVolumeLimits(claims: readonly PersistentVolumeClaim[], node: NodeState, catalog: Catalog): Verdict {
  for (const { name, allocatable } of catalog.csiNodes.get(node.name)?.spec.drivers ?? []) {
    const limit = allocatable?.count;
    if (limit === undefined) continue;
    const isOfDriver = (claim: PersistentVolumeClaim | undefined): boolean =>
      claim !== undefined && driverOf(claim, catalog) === name;
    const added = claims.filter((claim) => isOfDriver(claim) && !node.claims.has(keyOf(claim))).length;
    if (added === 0) continue;
    const attached = [...node.claims.keys()].filter((key) => isOfDriver(catalog.claims.get(key))).length;
    if (attached + added > limit) {
      return crowding("node(s) exceed max volume count", `it has ${attached} of its ${limit} ${name} volumes`);
    }
  }
  return FITS;
}

function driverOf(claim: PersistentVolumeClaim, { volumes, storageClasses }: Catalog): string | undefined {
  const volume = volumes.get(claim.spec.volumeName ?? "");
  return volume ? volume.spec.csi?.driver : storageClasses.get(storageClassNameOf(claim))?.provisioner;
}

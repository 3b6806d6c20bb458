// The package's public surface. Whatever is exported here keeps working in every later release.
export { ApiError } from "../api/errors.ts";
export type { KubeObject, ObjectRef } from "../api/object.ts";
export { type ResourceType, resourceType } from "../api/resource-type.ts";
export type { Client } from "../client/client.ts";
export type { PlacementInput, PlacementPlan } from "../fleet/placement/input.ts";
export type { Fault } from "./library/faults.ts";
export * from "./library/kinds.ts";
export * from "./library/operations.ts";
export type { FleetSnapshot, Snapshot } from "./library/snapshot.ts";
export { checkAndPlanPlacement as planPlacement } from "./plan-placement.ts";
export { type Cluster, type ClusterOptions, startCluster } from "./start-cluster.ts";
export { type Fleet, type FleetMember, type FleetOptions, startFleet } from "./start-fleet.ts";

import { REPLICA_BOUNDS } from "../../api/fleet/names.ts";
import type { Binding } from "../../api/fleet/work.ts";
import { annotationOf } from "../fields.ts";
import { hasReplicas } from "../templates/workloads.ts";
import type { PlaceRequest } from "./place.ts";

type Demand = Pick<PlaceRequest, "uid" | "resource" | "placement" | "replicas" | "resourceRequest" | "bounds">;

/** What a binding asks of placement, whoever asks and whatever the state of the fleet. */
export function demandOf(binding: Binding): Demand {
  const { resource, placement = {}, replicas = 0, replicaRequirements } = binding.spec;
  return {
    uid: resource.uid ?? "",
    resource,
    placement,
    replicas: hasReplicas(resource) ? replicas : undefined,
    resourceRequest: replicaRequirements?.resourceRequest,
    bounds: annotationOf(binding, REPLICA_BOUNDS),
  };
}

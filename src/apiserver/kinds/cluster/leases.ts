import { type Lease, Leases } from "../../../api/types/coordination-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { nonNegative, positive } from "../validation/fields.ts";

/** Coordinated leader election is off by default. */
function withoutCoordination(lease: Lease): Lease {
  if (lease.spec.strategy === undefined && lease.spec.preferredHolder === undefined) return lease;
  return { ...lease, spec: { ...lease.spec, strategy: undefined, preferredHolder: undefined } };
}

export const leases: Resource = defineResource<Lease>({
  type: Leases,
  createsOnUpdate: true,
  requiresResourceVersion: true,
  prepare: withoutCoordination,
  validate: ({ spec }) => [
    ...positive("spec.leaseDurationSeconds", spec.leaseDurationSeconds),
    ...nonNegative("spec.leaseTransitions", spec.leaseTransitions),
  ],
  columns: [
    nameColumn,
    { name: "Holder", description: "Who holds the lease.", cell: ({ spec }) => spec.holderIdentity ?? "" },
    ageColumn,
  ],
});

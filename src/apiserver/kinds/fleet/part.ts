import { forbidden } from "../../../api/errors.ts";
import type { AdmissionPlugin } from "../../admission.ts";
import type { PartFactory } from "../../part.ts";
import { clusters } from "./clusters.ts";
import { overridePolicies } from "./override-policies.ts";
import { propagationPolicies } from "./propagation-policies.ts";
import { rolloutResources } from "./rollouts.ts";
import { taintPolicies } from "./taint-policies.ts";
import { workResources } from "./works.ts";

const PROTECTED_LABEL = "resourcetemplate.karmada.io/deletion-protected";

const deletionProtection: AdmissionPlugin = {
  name: "ResourceDeletionProtection",
  validate({ operation, resource, previous }) {
    if (operation !== "DELETE" || previous?.metadata.labels?.[PROTECTED_LABEL] !== "Always") return;
    throw forbidden(
      resource.type,
      previous.metadata.name,
      `this resource is protected; remove its label ${PROTECTED_LABEL} first`,
    );
  },
};

/** What makes an API server a hub: Karmada's kinds, staged rollouts, the cluster proxy and deletion protection. */
export const fleetPart: PartFactory = () => ({
  resources: [
    clusters(),
    ...propagationPolicies(),
    ...overridePolicies(),
    taintPolicies(),
    ...workResources(),
    ...rolloutResources(),
  ],
  admission: [deletionProtection],
});

import { qualifiedName } from "../../api/resource-type.ts";
import {
  ValidatingAdmissionPolicies,
  ValidatingAdmissionPolicyBindings,
} from "../../api/types/admissionregistration-v1.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";
import type { ServerContext } from "../context.ts";
import type { PartFactory } from "../part.ts";
import { isExempt } from "../webhooks/matching.ts";
import { OnDemand } from "../webhooks/on-demand.ts";
import type { BoundPolicy } from "./enforce.ts";
import { bindingResource, policyResource } from "./resources.ts";
import { reportTypeChecks } from "./status.ts";

const KINDS = [ValidatingAdmissionPolicies, ValidatingAdmissionPolicyBindings];
/** Reviews change nothing, and other servers depend on them to let anybody in. */
const REVIEW_GROUPS = ["authentication.k8s.io", "authorization.k8s.io"];

function isSpared(admission: Admission): boolean {
  return isExempt(admission) || REVIEW_GROUPS.includes(admission.resource.type.group);
}

/** A policy without a binding does nothing, and neither does a binding without its policy. */
function boundPolicies({ reader }: ServerContext): BoundPolicy[] {
  return reader.list(ValidatingAdmissionPolicyBindings).flatMap((binding) => {
    const policy = reader.get(ValidatingAdmissionPolicies, { name: binding.spec.policyName ?? "" });
    return policy ? { policy, binding } : [];
  });
}

/** Admission rules written in CEL, which the server evaluates itself. */
export const policiesPart: PartFactory = (server) => {
  const validation = new OnDemand(server.clock, () => import("./validation.ts"));
  const enforcement = new OnDemand(server.clock, () => import("./enforce.ts"));
  const bound = server.reader.derived(KINDS, () => boundPolicies(server));
  const plugin: AdmissionPlugin = {
    name: "ValidatingAdmissionPolicy",
    validate(admission) {
      if (bound().length === 0 || isSpared(admission)) return undefined;
      return enforcement.load().then(({ enforce }) => enforce(bound(), admission));
    },
  };
  return {
    resources: [policyResource(validation), bindingResource(validation)],
    admission: [validation.loaderFor(KINDS.map(qualifiedName)), plugin],
    // In Kubernetes this is the controller manager's work, so one that runs in place of ours does it.
    run: server.settings.ownComponents?.includes("controller-manager") ? () => reportTypeChecks(server) : undefined,
  };
};

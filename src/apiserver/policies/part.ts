import { qualifiedName } from "../../api/resource-type.ts";
import {
  ValidatingAdmissionPolicies,
  ValidatingAdmissionPolicyBindings,
} from "../../api/types/admissionregistration-v1.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import type { Admission, AdmissionPlugin } from "../admission.ts";
import type { ServerContext } from "../context.ts";
import type { PartFactory } from "../part.ts";
import { workThrough } from "../webhooks/background.ts";
import { isAdmissionConfiguration } from "../webhooks/matching.ts";
import { OnDemand } from "../webhooks/on-demand.ts";
import type { BoundPolicy } from "./enforce.ts";
import { bindingResource, policyResource } from "./resources.ts";

const KINDS = [ValidatingAdmissionPolicies, ValidatingAdmissionPolicyBindings];
/** Reviews change nothing, and other servers depend on them to let anybody in. */
const REVIEW_GROUPS = ["authentication.k8s.io", "authorization.k8s.io"];

function isExempt(admission: Admission): boolean {
  return isAdmissionConfiguration(admission) || REVIEW_GROUPS.includes(admission.resource.type.group);
}

/** A policy without a binding does nothing, and neither does a binding without its policy. */
function boundPolicies({ reader }: ServerContext): BoundPolicy[] {
  return reader.list(ValidatingAdmissionPolicyBindings).flatMap((binding) => {
    const policy = reader.get(ValidatingAdmissionPolicies, { name: binding.spec.policyName ?? "" });
    return policy ? { policy, binding } : [];
  });
}

/** A policy is in force as soon as it is stored. Its status says so, for clients that wait on it. */
function acknowledgePolicies(server: ServerContext): Promise<void> {
  const queue = new WorkQueue({ ...server, workers: 1 });
  server.reader.onChange(ValidatingAdmissionPolicies, (policy) => {
    if (policy && policy.status?.observedGeneration !== policy.metadata.generation) queue.add(policy.metadata.name);
  });
  return workThrough(server, queue, "update a policy's status", (name) =>
    server.rewrite(
      ValidatingAdmissionPolicies,
      { name },
      (policy) => ({
        ...policy,
        status: { ...policy.status, observedGeneration: policy.metadata.generation, typeChecking: {} },
      }),
      {},
    ),
  );
}

/** Admission rules written in CEL, which the server evaluates itself. */
export const policiesPart: PartFactory = (server) => {
  const validation = new OnDemand(server.clock, () => import("./validation.ts"));
  const enforcement = new OnDemand(server.clock, () => import("./enforce.ts"));
  const bound = server.reader.derived(KINDS, () => boundPolicies(server));
  const plugin: AdmissionPlugin = {
    name: "ValidatingAdmissionPolicy",
    validate(admission) {
      if (bound().length === 0 || isExempt(admission)) return undefined;
      return enforcement.load().then(({ enforce }) => enforce(bound(), admission));
    },
  };
  return {
    resources: [policyResource(validation), bindingResource(validation)],
    admission: [validation.loaderFor(KINDS.map(qualifiedName)), plugin],
    run: () => acknowledgePolicies(server),
  };
};

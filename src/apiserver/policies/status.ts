import {
  ValidatingAdmissionPolicies,
  type ValidatingAdmissionPolicy,
} from "../../api/types/admissionregistration-v1.ts";
import { WorkQueue } from "../../reconcile/work-queue.ts";
import { workThrough } from "../aggregation/background.ts";
import type { ServerContext } from "../context.ts";
import { OnDemand } from "../webhooks/on-demand.ts";

function isChecked({ metadata, status }: ValidatingAdmissionPolicy): boolean {
  return status?.observedGeneration === metadata.generation;
}

/** Type-checks each generation of each policy, and says in its status what was found, until the server stops. */
export function reportTypeChecks(server: ServerContext): Promise<void> {
  const { client, clock, reader, registry, signal } = server;
  const checker = new OnDemand(clock, () => import("./type-check.ts"));
  const queue = new WorkQueue({ clock, signal, workers: 1 });
  reader.onChange(ValidatingAdmissionPolicies, (policy) => {
    if (policy && !isChecked(policy)) queue.add(policy.metadata.name);
  });

  return workThrough(server, queue, "update an admission policy's status", async (name) => {
    const { typeCheck } = await checker.load();
    function checked(policy: ValidatingAdmissionPolicy): ValidatingAdmissionPolicy {
      if (isChecked(policy)) return policy;
      const typeChecking = { expressionWarnings: typeCheck(policy.spec, registry.all()) };
      return { ...policy, status: { ...policy.status, observedGeneration: policy.metadata.generation, typeChecking } };
    }
    await client.modify(ValidatingAdmissionPolicies, { name }, checked, { subresource: "status" });
  });
}

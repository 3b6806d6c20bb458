import { escapeFieldValue } from "../../api/field-selector.ts";
import { Clusters } from "../../api/fleet/cluster.ts";
import { bindingRefOf, bindingTypeIn } from "../../api/fleet/names.ts";
import { ClusterOverridePolicies, OverridePolicies } from "../../api/fleet/policy.ts";
import { hasFailed } from "../../api/fleet/rollout.ts";
import { keyOfRef, type ObjectRef } from "../../api/object.ts";
import { valueAt } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import { currentStatus } from "../../fleet/rollouts/gate.ts";
import { Operation } from "../operation.ts";
import type { OperationOptions, WaitingOptions } from "../options.ts";
import type { Target } from "../target.ts";
import { fleetHoldup } from "./convergence.ts";
import { readyIn } from "./copies.ts";
import { watchRollout } from "./rollout.ts";

type Goal = OperationOptions & WaitingOptions & { readonly scaledTo?: number };

function only({ namespace, name }: ObjectRef): { namespace?: string; fieldSelector: string } {
  return { namespace, fieldSelector: `metadata.name=${escapeFieldValue(name)}` };
}

/**
 * Waits until a template's copies have caught up with it, and resolves with how many pods they have ready.
 * A hub sees no pods, so here to settle is to stay that way for `settleMs`.
 */
export async function waitOnHub(hub: Client, { type, ref, title }: Target, goal: Goal): Promise<number> {
  const { scaledTo, settleMs = 0 } = goal;
  const { uid } = (await hub.get(type, ref)).metadata;
  const bindingRef = bindingRefOf({ kind: type.kind, ...ref });
  return Operation.run(hub, goal, async (operation) => {
    const [templates, bindings, clusters, ...overrides] = await Promise.all([
      operation.watch(type, only(ref)),
      operation.watch(bindingTypeIn(ref.namespace), only(bindingRef)),
      operation.watch(Clusters),
      operation.watch(ClusterOverridePolicies),
      operation.watch(OverridePolicies, { namespace: ref.namespace }),
    ]);
    const rolloutNow = await watchRollout(operation, bindingRef);
    let ready = 0;
    let convergedAtMs: number | undefined;
    await operation.until((nowMs) => {
      const template = templates.get(keyOfRef(ref));
      if (template === undefined || template.metadata.uid !== uid) {
        throw new UserError(`${title} was deleted before it was ready.`);
      }
      const wanted = valueAt(template, ["spec", "replicas"]) ?? scaledTo;
      if (scaledTo !== undefined && wanted !== scaledTo) {
        throw new UserError(`Someone else has scaled ${title} to ${wanted}, so it will not reach ${scaledTo}.`);
      }
      const rollout = currentStatus(template, rolloutNow());
      const unfinished = rollout?.phase === "Complete" ? undefined : rollout;
      if (unfinished && scaledTo === undefined) {
        if (hasFailed(unfinished)) throw new UserError(`${title} will not become ready. ${unfinished.message}`);
        convergedAtMs = undefined;
        return { summary: `${title} is in a staged rollout. ${unfinished.message?.replace(/\.$/, "")}` };
      }
      const binding = bindings.get(keyOfRef(bindingRef));
      const holdup = fleetHoldup({
        template,
        unfinished,
        binding: binding?.spec.resource.uid === uid ? binding : undefined,
        clusters: clusters.list(),
        overrides: overrides.flatMap((policies) => policies.list()),
      });
      ready = readyIn(template.status);
      convergedAtMs = holdup ? undefined : (convergedAtMs ?? nowMs);
      if (convergedAtMs === undefined) return holdup;
      const recheckAtMs = convergedAtMs + settleMs;
      return nowMs < recheckAtMs ? { summary: `${title} is ready everywhere, and settling`, recheckAtMs } : undefined;
    }, goal.timeoutMs);
    return ready;
  });
}

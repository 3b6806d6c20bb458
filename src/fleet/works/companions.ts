/**
 * A policy often names a Deployment together with its Service and its ConfigMaps. These companions are ready in a new
 * member at once and the pods are not, so they stay in the old member for as long as the policy's pods do.
 */
import type { Binding } from "../../api/fleet/work.ts";
import { keyOf } from "../../api/object.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import type { BothScopes } from "../both-scopes.ts";
import { claimantKeyOf } from "../marks.ts";
import { holdingsOf } from "../scheduling/holdings.ts";
import { isOurScheduler } from "../scheduling/record.ts";
import { keepsPodsRunning } from "../templates/workloads.ts";

/** The bindings that one policy has claimed in one namespace are a party. */
function partyOf(binding: Binding): string | undefined {
  const claimant = claimantKeyOf(binding);
  return claimant && `${binding.metadata.namespace ?? ""} ${claimant}`;
}

const companionsByParty: Indexer<Binding> = (binding) => {
  const party = partyOf(binding);
  return party && !keepsPodsRunning(binding.spec.resource) ? [party] : [];
};

const workloadsByPartyAndMember: Indexer<Binding> = (binding) => {
  const party = partyOf(binding);
  if (!party || !isOurScheduler(binding) || !keepsPodsRunning(binding.spec.resource)) return [];
  return [...holdingsOf(binding).keys()].map((member) => `${party} ${member}`);
};

export function isCompanionIn(member: string, binding: Binding, bindings: BothScopes<Binding>): boolean {
  return companionsByParty(binding).some(
    (party) => bindings.indexed(workloadsByPartyAndMember, `${party} ${member}`).length > 0,
  );
}

/** The keys of the companions to wake, if what a binding was made it the last workload of its party in some member. */
export function companionsFreedBy(previous: Binding, bindings: BothScopes<Binding>): string[] {
  const isVacated = (place: string): boolean => bindings.indexed(workloadsByPartyAndMember, place).length === 0;
  if (!workloadsByPartyAndMember(previous).some(isVacated)) return [];
  return bindings.indexed(companionsByParty, partyOf(previous) ?? "").map(keyOf);
}

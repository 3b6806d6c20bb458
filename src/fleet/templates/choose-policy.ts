import type { PropagationPolicy } from "../../api/fleet/policy.ts";
import { isBeingDeleted, type KubeObject, keyOf } from "../../api/object.ts";
import { claimantKeyOf } from "../marks.ts";
import { selectorMatch } from "../placement/selectors.ts";

type Candidate = {
  readonly policy: PropagationPolicy;
  readonly isNamespaced: boolean;
  readonly priority: number;
  /** Higher for a name than for labels, and for labels than for the kind alone. Zero is no match. */
  readonly narrowness: number;
};

/** Negative if the first has the stronger right to a template, whatever their selectors. */
function compareRank(a: Candidate, b: Candidate): number {
  return Number(b.isNamespaced) - Number(a.isNamespaced) || b.priority - a.priority;
}

function compare(a: Candidate, b: Candidate): number {
  const byName = a.policy.metadata.name < b.policy.metadata.name ? -1 : 1;
  return compareRank(a, b) || b.narrowness - a.narrowness || byName;
}

/** The policy that holds a template keeps it for as long as it matches, unless one that outranks it preempts. */
export function choosePolicy(
  template: KubeObject,
  policies: readonly PropagationPolicy[],
): PropagationPolicy | undefined {
  const candidates = policies
    .filter((policy) => !isBeingDeleted(policy))
    .map((policy) => ({
      policy,
      isNamespaced: Boolean(policy.metadata.namespace),
      priority: policy.spec.priority ?? 0,
      narrowness: selectorMatch(policy.spec.resourceSelectors, template),
    }))
    .filter(({ narrowness }) => narrowness > 0)
    .sort(compare);
  const holder = candidates.find(({ policy }) => keyOf(policy) === claimantKeyOf(template));
  if (holder === undefined) return candidates[0]?.policy;
  const preemptor = candidates.find(
    (each) => each.policy.spec.preemption === "Always" && compareRank(each, holder) < 0,
  );
  return (preemptor ?? holder).policy;
}

import { Quantity } from "../../../api/quantity.ts";
import type { Container, PodSpec } from "../../../api/types/core-v1.ts";
import { isSidecar } from "../../../rules/pod-resources.ts";

type Totals = ReadonlyMap<string, Quantity>;

/**
 * The most that a pod's containers ask for at any one time. Unlike the scheduler's sums, these are exact and keep
 * zeros and units, because they are written into the pod and into refusals.
 */
export function containerTotals(spec: PodSpec, side: "requests" | "limits"): Totals {
  const plus = (totals: Totals, { resources }: Container): Totals => {
    const sums = new Map(totals);
    for (const [name, amount] of Object.entries(resources?.[side] ?? {})) {
      sums.set(name, (sums.get(name) ?? Quantity.ZERO).add(Quantity.parse(amount)));
    }
    return sums;
  };
  let sidecars: Totals = new Map();
  const startUpSteps = (spec.initContainers ?? []).map((container) => {
    const step = plus(sidecars, container);
    if (isSidecar(container)) sidecars = step;
    return step;
  });
  const peak = new Map(spec.containers.reduce(plus, sidecars));
  for (const [name, amount] of startUpSteps.flatMap((step) => [...step])) {
    if ((peak.get(name)?.compare(amount) ?? -1) < 0) peak.set(name, amount);
  }
  return peak;
}

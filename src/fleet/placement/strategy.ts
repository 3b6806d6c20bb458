import type { Placement } from "../../api/fleet/policy.ts";

export type Strategy = "duplicated" | "static" | "dynamic" | "aggregated";

export function strategyOf({ replicaScheduling: scheduling }: Placement): Strategy {
  if (scheduling === undefined || scheduling.replicaSchedulingType === "Duplicated") return "duplicated";
  if (scheduling.replicaDivisionPreference === "Aggregated") return "aggregated";
  return scheduling.weightPreference?.dynamicWeight ? "dynamic" : "static";
}

export function isDivided(placement: Placement): boolean {
  return strategyOf(placement) !== "duplicated";
}

export function followsRoom(placement: Placement): boolean {
  return ["dynamic", "aggregated"].includes(strategyOf(placement));
}

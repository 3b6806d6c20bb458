import { pathSegmentProblems } from "../../../api/names.ts";
import { type PodDisruptionBudget, PodDisruptionBudgets } from "../../../api/types/policy-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { specChanged } from "../../generation.ts";
import { defineResource } from "../../resource.ts";
import { invalidIf, oneOf } from "../validation/fields.ts";
import { validateConditions, validateLabelSelector } from "../validation/metadata.ts";
import { countColumn, validateCounts, validateShare } from "./counts.ts";

export const disruptionBudgets = defineResource<PodDisruptionBudget>({
  type: PodDisruptionBudgets,
  nameProblems: pathSegmentProblems,
  // Evictions write to the status, and a blind update would undo their charges.
  requiresResourceVersion: true,
  validate: ({ spec }) => [
    ...invalidIf(
      spec.minAvailable !== undefined && spec.maxUnavailable !== undefined,
      "spec",
      spec,
      "minAvailable and maxUnavailable cannot be both set",
    ),
    ...validateShare("spec.minAvailable", spec.minAvailable),
    ...validateShare("spec.maxUnavailable", spec.maxUnavailable),
    ...validateLabelSelector("spec.selector", spec.selector),
    ...oneOf("spec.unhealthyPodEvictionPolicy", spec.unhealthyPodEvictionPolicy, ["AlwaysAllow", "IfHealthyBudget"]),
  ],
  isNewGeneration: specChanged,
  status: {
    validate: ({ status }) => [
      ...validateConditions("status.conditions", status?.conditions),
      ...validateCounts(status, { disruptionsAllowed: [], currentHealthy: [], desiredHealthy: [], expectedPods: [] }),
    ],
  },
  columns: [
    nameColumn,
    {
      name: "Min Available",
      description: "How many pods must stay available.",
      cell: ({ spec }) => String(spec.minAvailable ?? "N/A"),
    },
    {
      name: "Max Unavailable",
      description: "How many pods may be unavailable.",
      cell: ({ spec }) => String(spec.maxUnavailable ?? "N/A"),
    },
    countColumn("Allowed Disruptions", "How many pods may be evicted now.", ({ status }) => status?.disruptionsAllowed),
    ageColumn,
  ],
});

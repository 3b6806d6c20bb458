import type { Pod } from "../../../api/types/core-v1.ts";
import type { JsonRecord } from "../../../api/values.ts";
import { isConditionTrue } from "../../../rules/conditions.ts";
import { podStatusWord, readyContainers, restartsOf } from "../../../rules/pod-summary.ts";
import { ageColumn, ageOf, type Column, nameColumn } from "../../columns.ts";
import { NONE } from "../cells.ts";

export const podColumns: readonly Column<Pod>[] = [
  nameColumn,
  { name: "Ready", description: "How many of its containers are ready.", cell: readyCell },
  { name: "Status", description: "Its phase, or what holds its containers up.", cell: podStatusWord },
  { name: "Restarts", description: "How often its containers have restarted, and when last.", cell: restartsCell },
  ageColumn,
  { name: "IP", priority: 1, description: "The pod's address.", cell: ({ status }) => status?.podIP ?? NONE },
  {
    name: "Node",
    priority: 1,
    description: "The node that it is bound to.",
    cell: ({ spec }) => spec.nodeName ?? NONE,
  },
  {
    name: "Nominated Node",
    priority: 1,
    description: "The node where room is being made for it.",
    cell: ({ status }) => status?.nominatedNodeName ?? NONE,
  },
  { name: "Readiness Gates", priority: 1, description: "How many of its readiness gates are open.", cell: gatesCell },
];

function readyCell(pod: Pod): string {
  const { ready, total } = readyContainers(pod);
  return `${ready}/${total}`;
}

function restartsCell(pod: Pod, nowMs: number): string {
  const { count, lastAt } = restartsOf(pod);
  return count > 0 && lastAt !== undefined ? `${count} (${ageOf(lastAt, nowMs)} ago)` : String(count);
}

function gatesCell({ spec: { readinessGates }, status }: Pod): string {
  if (readinessGates === undefined) return NONE;
  const open = readinessGates.filter(({ conditionType }) => isConditionTrue(status?.conditions, conditionType));
  return `${open.length}/${readinessGates.length}`;
}

export function podRowConditions({ status }: Pod): readonly JsonRecord[] | undefined {
  const completed = { type: "Completed", status: "True", reason: status?.phase };
  if (status?.phase === "Succeeded") return [{ ...completed, message: "The pod has completed successfully." }];
  return status?.phase === "Failed" ? [{ ...completed, message: "The pod failed." }] : undefined;
}

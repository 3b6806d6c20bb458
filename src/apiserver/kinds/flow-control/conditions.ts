import type { FlowSchema, PriorityLevelConfiguration } from "../../../api/types/flowcontrol-v1.ts";
import { duplicates, each, type FieldErrors, present } from "../validation/fields.ts";

export function validateFlowConditions({ status }: FlowSchema | PriorityLevelConfiguration): FieldErrors {
  const path = "status.conditions";
  return [
    ...duplicates(path, status?.conditions, ({ type = "" }) => type, ".type"),
    ...each(path, status?.conditions, (conditionPath, { type }) => present(`${conditionPath}.type`, type)),
  ];
}

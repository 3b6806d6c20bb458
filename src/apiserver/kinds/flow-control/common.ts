import type { FlowSchema, PriorityLevelConfiguration } from "../../../api/types/flowcontrol-v1.ts";
import type { WriteRules } from "../../resource.ts";
import { withMetadataKept } from "../status-only.ts";
import { duplicates, each, type FieldErrors, present } from "../validation/fields.ts";

import { AUTO_UPDATE_ANNOTATION } from "./suggested.ts";

type FlowObject = FlowSchema | PriorityLevelConfiguration;

function validateConditions({ status }: FlowObject): FieldErrors {
  const path = "status.conditions";
  return [
    ...duplicates(path, status?.conditions, ({ type = "" }) => type, ".type"),
    ...each(path, status?.conditions, (conditionPath, { type }) => present(`${conditionPath}.type`, type)),
  ];
}

export function flowStatusRules<T extends FlowObject>(): WriteRules<T> {
  return { prepare: withMetadataKept, validate: validateConditions };
}

export function notEnforcedWarnings(object: FlowObject, previous: FlowObject | undefined): string[] {
  const isBuiltIn = object.metadata.annotations?.[AUTO_UPDATE_ANNOTATION] === "true";
  return previous || isBuiltIn
    ? []
    : [`Flotilla stores this ${object.kind}, but does not queue or limit requests by it`];
}

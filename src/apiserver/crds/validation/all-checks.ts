import type { Checks } from "../checks.ts";
import { definitionWarnings, validateDefinition, validateDefinitionStatus } from "./definition.ts";
import { validateObject } from "./object.ts";

export const allChecks: Checks = { validateDefinition, validateDefinitionStatus, definitionWarnings, validateObject };

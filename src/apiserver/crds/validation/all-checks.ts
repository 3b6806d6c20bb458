import type { Checks } from "../checks.ts";

export const allChecks: Checks = {
  validateDefinition: () => [],
  validateDefinitionStatus: () => [],
  definitionWarnings: () => [],
  validateObject: () => [],
};

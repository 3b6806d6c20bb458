import { builtinSchema } from "../../src/api/schema/builtin.ts";
import { deepFreeze } from "../../src/api/values.ts";
import { applyConfiguration } from "../../src/apiserver/managed-fields/apply.ts";
import { withEntries } from "../../src/apiserver/managed-fields/entries.ts";
import { pathsOf } from "../../src/apiserver/managed-fields/field-set.ts";
import { describePath } from "../../src/apiserver/managed-fields/steps.ts";
import { trackUpdate } from "../../src/apiserver/managed-fields/track-update.ts";

export function writer(manager, overrides = {}) {
  const time = "2030-01-01T00:00:00Z";
  return { manager, apiVersion: "v1", subresource: undefined, time, ignored: [["status"]], ...overrides };
}

/** A pod after an update. */
export function update(live, next, manager, overrides = {}) {
  const entries = trackUpdate(builtinSchema("v1", "Pod"), live, deepFreeze(next), writer(manager, overrides));
  return deepFreeze(withEntries(next, entries));
}

/** A pod, or an object of the schema given, after an apply. */
export function apply(
  live,
  applied,
  manager,
  { force = false, schema = builtinSchema("v1", "Pod"), ...overrides } = {},
) {
  const configuration = deepFreeze({ ...applied, metadata: { name: "p", ...applied.metadata } });
  return deepFreeze(applyConfiguration(schema, live, configuration, writer(manager, overrides), force));
}

/** The paths that each manager owns. */
export function owners(object) {
  const entries = object.metadata.managedFields ?? [];
  return Object.fromEntries(entries.map(({ manager, fieldsV1 }) => [manager, pathsOf(fieldsV1).map(describePath)]));
}

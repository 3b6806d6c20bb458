import { badRequest } from "../../api/errors.ts";
import { parseFieldSelector } from "../../api/field-selector.ts";
import { matchesRequirements, parseLabelSelector } from "../../api/labels.ts";
import type { KubeObject } from "../../api/object.ts";
import { own } from "../../api/values.ts";
import type { Resource } from "../resource.ts";
import type { Call } from "./call.ts";

export type Filter = {
  /** Set if the field selector asks for one name, so that a list can look it up. */
  readonly name: string | undefined;
  /** Undefined if the request has no selector. */
  readonly matches: ((object: KubeObject) => boolean) | undefined;
};

function readerOf(resource: Resource, field: string): (object: KubeObject) => string {
  if (field === "metadata.name") return ({ metadata }) => metadata.name;
  if (field === "metadata.namespace" && (resource.type.namespaced || !resource.selectable))
    return ({ metadata }) => metadata.namespace ?? "";
  const read = own(resource.selectable, field);
  if (read === undefined) throw badRequest(`field label not supported: ${field}`);
  return read;
}

export function filterOf({ resource, request }: Call): Filter {
  const { labelSelector, fieldSelector } = request.options;
  const labels = labelSelector ? parseLabelSelector(labelSelector) : [];
  const fields = fieldSelector ? parseFieldSelector(fieldSelector) : [];
  if (request.name !== undefined) fields.push({ field: "metadata.name", equals: true, value: request.name });
  const tests = fields.map(({ field, equals, value }) => ({ read: readerOf(resource, field), equals, value }));
  const matches = (object: KubeObject): boolean =>
    tests.every(({ read, equals, value }) => (read(object) === value) === equals) &&
    matchesRequirements(labels, object.metadata.labels);
  return {
    name: fields.find(({ field, equals }) => field === "metadata.name" && equals)?.value,
    matches: labels.length + fields.length > 0 ? matches : undefined,
  };
}

import { badRequest } from "../../api/errors.ts";
import { parseFieldSelector } from "../../api/field-selector.ts";
import { matchesRequirements, parseLabelSelector } from "../../api/labels.ts";
import type { KubeObject } from "../../api/object.ts";
import { own } from "../../api/values.ts";
import type { Partition } from "../../store/listeners.ts";
import type { Resource } from "../resource.ts";
import type { Call } from "./call.ts";

export type Filter = {
  /** Set if the field selector asks for one name, so that a list can look it up. */
  readonly name: string | undefined;
  /** Undefined if the request has no selector. */
  readonly matches: ((object: KubeObject) => boolean) | undefined;
  /** Holds every stored object that the request can be about, and as few others as is easy to arrange. */
  readonly partition: Partition | undefined;
};

type FieldTest = Partition & { readonly equals: boolean };

const readName = ({ metadata }: KubeObject): string => metadata.name;
const readNamespace = ({ metadata }: KubeObject): string => metadata.namespace ?? "";

function readerOf(resource: Resource, field: string): (object: KubeObject) => string {
  if (field === "metadata.name") return readName;
  if (field === "metadata.namespace" && (resource.type.namespaced || !resource.selectable)) return readNamespace;
  const read = own(resource.selectable, field);
  if (read === undefined) throw badRequest(`field label not supported: ${field}`);
  return read;
}

function partitionOf({ resource, request }: Call, tests: readonly FieldTest[]): Partition | undefined {
  // Other fields may stand elsewhere in the version that is stored.
  const isOfStored = ({ read }: FieldTest): boolean => resource.conversion === undefined || read === readName;
  const test = tests.find((each) => each.equals && isOfStored(each));
  return test ?? (request.namespace === undefined ? undefined : { read: readNamespace, value: request.namespace });
}

function passesAll(tests: readonly FieldTest[], object: KubeObject): boolean {
  for (const { read, equals, value } of tests) if ((read(object) === value) !== equals) return false;
  return true;
}

export function filterOf(call: Call): Filter {
  const { resource, request } = call;
  const { labelSelector, fieldSelector } = request.options;
  const labels = labelSelector ? parseLabelSelector(labelSelector) : [];
  const fields = fieldSelector ? parseFieldSelector(fieldSelector) : [];
  if (request.name !== undefined) fields.push({ field: "metadata.name", equals: true, value: request.name });
  const tests = fields.map(({ field, equals, value }) => ({ read: readerOf(resource, field), equals, value }));
  const matches = (object: KubeObject): boolean =>
    passesAll(tests, object) && matchesRequirements(labels, object.metadata.labels);
  return {
    name: fields.find(({ field, equals }) => field === "metadata.name" && equals)?.value,
    matches: labels.length + fields.length > 0 ? matches : undefined,
    partition: partitionOf(call, tests),
  };
}

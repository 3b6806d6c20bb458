// The paths and operations that a resource is served at, in a form that both OpenAPI dialects are written from.
import { apiVersionOf } from "../../api/resource-type.ts";
import { findBuiltinSchema } from "../../api/schema/builtin.ts";
import type { JsonRecord } from "../../api/values.ts";
import type { Definitions } from "./definitions.ts";
import { type Parameter, pathParameters, QUERIES, queryOfKind } from "./parameters.ts";
import {
  type GroupVersionKind,
  groupVersionPath,
  type PublishedResource,
  type PublishedSubresource,
} from "./published.ts";

export type Route = {
  readonly path: string;
  readonly parameters: readonly Parameter[];
  readonly operations: readonly Operation[];
};

export type Operation = {
  readonly method: string;
  /** The members that are the same in both dialects, such as `operationId`. */
  readonly identity: JsonRecord;
  readonly parameters: readonly Parameter[];
  readonly body?: { readonly schema: JsonRecord; readonly mediaTypes: readonly string[]; readonly required: boolean };
  readonly reply: { readonly schema: JsonRecord; readonly mediaTypes: readonly string[]; readonly codes: number[] };
};

type Verb = keyof typeof VERBS;

/** What the operations on one path are about. */
type Subject = {
  readonly resource: PublishedResource;
  readonly definitions: Definitions;
  readonly kind: GroupVersionKind;
  readonly schema: JsonRecord;
  /** The end of each operation's id, such as `NamespacedDeploymentScale`. */
  readonly noun: string;
};

const VERBS = {
  list: { method: "get", action: "list", idPrefix: "list", codes: [200] },
  create: { method: "post", action: "post", idPrefix: "create", codes: [200, 201, 202] },
  deletecollection: { method: "delete", action: "deletecollection", idPrefix: "delete", codes: [200] },
  get: { method: "get", action: "get", idPrefix: "read", codes: [200] },
  update: { method: "put", action: "put", idPrefix: "replace", codes: [200, 201] },
  delete: { method: "delete", action: "delete", idPrefix: "delete", codes: [200, 202] },
  patch: { method: "patch", action: "patch", idPrefix: "patch", codes: [200, 201] },
};
const COLLECTION_VERBS: readonly Verb[] = ["list", "create", "deletecollection"];
const OBJECT_VERBS: readonly Verb[] = ["get", "update", "delete", "patch"];

const ANY_TYPE = ["*/*"];
const REPLY_TYPES = ["application/json", "application/yaml"];
const PATCH_TYPES = ["application/apply-patch+yaml", "application/json-patch+json", "application/merge-patch+json"];
const STRATEGIC_PATCH_TYPE = "application/strategic-merge-patch+json";
const TEXT = { type: "string" };

/** Subresources that open a connection: the end of their options' kind, and the methods that they take. */
const CONNECTIONS = new Map([
  ["attach", { options: "AttachOptions", methods: ["get", "post"] }],
  ["exec", { options: "ExecOptions", methods: ["get", "post"] }],
  ["portforward", { options: "PortForwardOptions", methods: ["get", "post"] }],
  ["proxy", { options: "ProxyOptions", methods: ["get", "put", "post", "delete", "options", "head", "patch"] }],
]);

export function routesOf(resource: PublishedResource, definitions: Definitions): Route[] {
  const { type, verbs } = resource;
  const root = `/${groupVersionPath(type)}`;
  const collection = type.namespaced ? `${root}/namespaces/{namespace}/${type.plural}` : `${root}/${type.plural}`;
  const noun = type.namespaced ? `Namespaced${type.kind}` : type.kind;
  const subject: Subject = { resource, definitions, kind: type, schema: definitions.resource(resource), noun };
  const everywhere: Subject = { ...subject, noun: `${type.kind}ForAllNamespaces` };
  const routes = [
    route(`${root}/${type.plural}`, operations(everywhere, type.namespaced ? ["list"] : [], verbs)),
    route(collection, operations(subject, COLLECTION_VERBS, verbs)),
    route(`${collection}/{name}`, operations(subject, OBJECT_VERBS, verbs)),
    ...resource.subresources.map((subresource) =>
      route(`${collection}/{name}/${subresource.name}`, subresourceOperations(subject, subresource)),
    ),
  ];
  return routes.filter((candidate) => candidate.operations.length > 0);
}

function route(path: string, operations: readonly Operation[]): Route {
  return { path, parameters: pathParameters(path), operations };
}

function operations(subject: Subject, possible: readonly Verb[], served: readonly string[]): Operation[] {
  return possible.filter((verb) => served.includes(verb)).map((verb) => operation(subject, verb));
}

function operation(subject: Subject, verb: Verb): Operation {
  const { method, action, idPrefix, codes } = VERBS[verb];
  const noun = verb === "deletecollection" ? `Collection${subject.noun}` : subject.noun;
  return {
    method,
    identity: identity({ ...subject, noun }, action, idPrefix),
    parameters: QUERIES[verb],
    body: bodyOf(subject, verb),
    reply: { schema: replySchema(subject, verb), mediaTypes: REPLY_TYPES, codes },
  };
}

function bodyOf({ resource, definitions, schema }: Subject, verb: Verb): Operation["body"] {
  switch (verb) {
    case "create":
    case "update":
      return { schema, mediaTypes: ANY_TYPE, required: true };
    case "delete":
    case "deletecollection":
      return { schema: definitions.metaKind("DeleteOptions"), mediaTypes: ANY_TYPE, required: false };
    case "patch": {
      // kubectl apply picks its kind of patch by this list.
      const mediaTypes =
        resource.isCustom || resource.customSchema ? PATCH_TYPES : [...PATCH_TYPES, STRATEGIC_PATCH_TYPE];
      return { schema: definitions.patch(), mediaTypes, required: true };
    }
    default:
      return undefined;
  }
}

function replySchema({ resource, definitions, schema }: Subject, verb: Verb): JsonRecord {
  if (verb === "list") return definitions.list(resource);
  return verb === "delete" || verb === "deletecollection" ? definitions.metaKind("Status") : schema;
}

function subresourceOperations(parent: Subject, { name, verbs, kind }: PublishedSubresource): Operation[] {
  const subject: Subject = { ...parent, noun: parent.noun + pascalCase(name) };
  const connection = CONNECTIONS.get(name);
  if (connection !== undefined) {
    return connection.methods.map((method) => connectOperation(subject, method, connection.options));
  }
  if (name === "log") {
    const reply = { schema: TEXT, mediaTypes: ["text/plain"], codes: [200] };
    return [{ ...operation(subject, "get"), parameters: queryOfKind("PodLogOptions"), reply }];
  }
  const bodySchema = kind && findBuiltinSchema(apiVersionOf(kind.group, kind.version), kind.kind);
  const body = kind && bodySchema && { kind, schema: parent.definitions.kind(kind, bodySchema) };
  return operations({ ...subject, ...body }, ["create", ...OBJECT_VERBS], verbs);
}

function connectOperation(subject: Subject, method: string, optionsSuffix: string): Operation {
  const kind = { ...subject.kind, kind: subject.kind.kind + optionsSuffix };
  return {
    method,
    identity: identity({ ...subject, kind, noun: pascalCase(method) + subject.noun }, "connect", "connect"),
    parameters: queryOfKind(kind.kind),
    reply: { schema: TEXT, mediaTypes: ANY_TYPE, codes: [200] },
  };
}

/** Generated clients name their methods for these ids, such as `listRbacAuthorizationV1ClusterRole`. */
function identity({ resource, kind, noun }: Subject, action: string, idPrefix: string): JsonRecord {
  const { version } = resource.type;
  const group = pascalCase(groupWords(resource));
  return {
    tags: [`${group.charAt(0).toLowerCase()}${group.slice(1)}_${version}`],
    operationId: idPrefix + group + pascalCase(version) + noun,
    "x-kubernetes-action": action,
    "x-kubernetes-group-version-kind": { group: kind.group, version: kind.version, kind: kind.kind },
  };
}

function groupWords({ type, customSchema }: PublishedResource): string {
  if (customSchema !== undefined) return type.group.split(".").reverse().join(".");
  return type.group.replace(/\.k8s\.io$/, "") || "core";
}

function pascalCase(words: string): string {
  return words.replace(/(?:^|[.-])(\w)/g, (_, letter: string) => letter.toUpperCase());
}

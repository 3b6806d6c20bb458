import { STATUS_CODES } from "node:http";
import type { JsonRecord } from "../../api/values.ts";
import { Definitions } from "./definitions.ts";
import type { Describe } from "./descriptions.ts";
import type { Parameter } from "./parameters.ts";
import type { PublishedResource } from "./published.ts";
import { type Operation, routesOf } from "./routes.ts";

/** How a dialect writes the parts of a path. */
type Notation = {
  parameter(parameter: Parameter): JsonRecord;
  operation(operation: Operation): JsonRecord;
};

const INFO = { title: "Kubernetes", version: "1.34" };
const SECURITY_SCHEMES = { BearerToken: { type: "apiKey", name: "authorization", in: "header" } };

const V3: Notation = {
  parameter: ({ type, ...parameter }) => ({ ...parameter, ...requiredInPath(parameter), schema: { type } }),
  operation: ({ identity, parameters, body, reply }) => ({
    ...identity,
    parameters: parameters.length > 0 ? parameters.map(V3.parameter) : undefined,
    requestBody: body && { content: content(body), required: body.required || undefined },
    responses: responses(reply.codes, { content: content(reply) }),
  }),
};

const V2: Notation = {
  parameter: (parameter) => ({ ...parameter, ...requiredInPath(parameter) }),
  operation: ({ identity, parameters, body, reply }) => ({
    ...identity,
    consumes: body?.mediaTypes,
    produces: reply.mediaTypes,
    schemes: ["https"],
    parameters: [
      ...(body === undefined ? [] : [{ name: "body", in: "body", required: body.required, schema: body.schema }]),
      ...parameters.map(V2.parameter),
    ],
    responses: responses(reply.codes, { schema: reply.schema }),
  }),
};

/** The document for the resources of one group version. */
export function v3Document(resources: readonly PublishedResource[], describe: Describe): JsonRecord {
  const definitions = new Definitions("v3", describe);
  const paths = pathsOf(resources, definitions, V3);
  const components = { schemas: definitions.all(), securitySchemes: SECURITY_SCHEMES };
  return { openapi: "3.0.0", info: INFO, paths, components };
}

/** The one document for all resources. */
export function v2Document(resources: readonly PublishedResource[], describe: Describe): JsonRecord {
  const definitions = new Definitions("v2", describe);
  const paths = pathsOf(resources, definitions, V2);
  return {
    swagger: "2.0",
    info: INFO,
    paths,
    definitions: definitions.all(),
    securityDefinitions: SECURITY_SCHEMES,
    security: [{ BearerToken: [] }],
  };
}

function pathsOf(resources: readonly PublishedResource[], definitions: Definitions, notation: Notation): JsonRecord {
  const paths: Record<string, JsonRecord> = {};
  for (const { path, parameters, operations } of resources.flatMap((resource) => routesOf(resource, definitions))) {
    paths[path] = {
      ...Object.fromEntries(operations.map((operation) => [operation.method, notation.operation(operation)])),
      parameters: parameters.length > 0 ? parameters.map(notation.parameter) : undefined,
    };
  }
  return paths;
}

function requiredInPath(parameter: Pick<Parameter, "in">): JsonRecord {
  return parameter.in === "path" ? { required: true } : {};
}

function content({ schema, mediaTypes }: { schema: JsonRecord; mediaTypes: readonly string[] }): JsonRecord {
  return Object.fromEntries(mediaTypes.map((mediaType) => [mediaType, { schema }]));
}

function responses(codes: readonly number[], success: JsonRecord): JsonRecord {
  const successes = codes.map((code) => [code, { description: STATUS_CODES[code], ...success }]);
  return { ...Object.fromEntries(successes), 401: { description: STATUS_CODES[401] } };
}

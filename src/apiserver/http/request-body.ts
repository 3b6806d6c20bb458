import { duplicateFields } from "../../api/duplicate-fields.ts";
import { ApiError, badRequest, tooLarge } from "../../api/errors.ts";
import { parseJson } from "../../api/json.ts";
import { type ApiRequest, PATCH_MEDIA_TYPES, type PatchType, type Verb } from "../../api/request.ts";
import { patchMediaTypesOf, unsupportedMediaType } from "../pipeline/dispatch.ts";
import type { Resource } from "../resource.ts";
import type { HttpRequest } from "./message.ts";
import { PROTOBUF_TYPE } from "./negotiate.ts";
import { flagIn, integerIn } from "./request-line.ts";

export const MAX_BODY_BYTES = 3 * 1024 * 1024;

const JSON_TYPE = "application/json";
const YAML_TYPE = "application/yaml";
const PATCH_TYPES: readonly PatchType[] = ["json", "merge", "strategic", "apply"];
const OPENING_BRACE = 0x7b;

export type Body = Pick<ApiRequest, "body" | "patchType"> & { readonly duplicateFields: readonly string[] };

const NO_BODY: Body = { duplicateFields: [] };

function readBytes({ body }: HttpRequest, timeoutMs: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    const giveUp = (): void => reject(new ApiError(408, "Timeout", `the body did not arrive in ${timeoutMs / 1000} s`));
    const timer = setTimeout(giveUp, timeoutMs).unref();
    const cutShort = (): void => {
      clearTimeout(timer);
      reject(badRequest("the request ended before its body did"));
    };
    body.on("data", (chunk: Buffer) => {
      length += chunk.length;
      if (length <= MAX_BODY_BYTES) chunks.push(chunk);
      else if (length - chunk.length <= MAX_BODY_BYTES) reject(tooLarge(`limit is ${MAX_BODY_BYTES}`));
    });
    body.on("end", () => {
      clearTimeout(timer);
      // An HTTP/2 stream also ends when it is reset. A delete must not go ahead without the options that were to come.
      if ("aborted" in body && body.aborted) cutShort();
      else resolve(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks));
    });
    body.on("close", () => body.readableEnded || cutShort());
    if (body.destroyed) cutShort();
  });
}

function fromJson(bytes: Buffer, findsDuplicates: boolean): Body {
  const text = bytes.toString();
  const body = parseJson(text);
  return { body, duplicateFields: findsDuplicates ? duplicateFields(text, body) : [] };
}

async function fromYaml(bytes: Buffer, findsDuplicates: boolean): Promise<Body> {
  // Clients send JSON and call it YAML. That needs no YAML parser, unless it proves to be YAML in braces.
  if (bytes[0] === OPENING_BRACE) {
    try {
      return fromJson(bytes, findsDuplicates);
    } catch {
      // The YAML parser accepts it, or gives the better message.
    }
  }
  const { decodeText, parseYaml, yamlDuplicateKeys } = await import("../../api/yaml.ts");
  const text = decodeText(bytes);
  return { body: parseYaml(text), duplicateFields: findsDuplicates ? yamlDuplicateKeys(text) : [] };
}

function deleteOptionsInQuery(query: URLSearchParams, verb: Verb): Body {
  const preconditions = {
    uid: query.get("uid") ?? undefined,
    resourceVersion: query.get("resourceVersion") ?? undefined,
  };
  const body = {
    preconditions:
      verb === "delete" && (preconditions.uid || preconditions.resourceVersion) ? preconditions : undefined,
    gracePeriodSeconds: integerIn(query, "gracePeriodSeconds"),
    propagationPolicy: query.get("propagationPolicy") ?? undefined,
    orphanDependents: flagIn(query, "orphanDependents"),
  };
  return { body, duplicateFields: [] };
}

/** Reads and parses the body in whichever format it came. Nothing after this point knows the format. */
export async function readBody(request: HttpRequest, verb: Verb, resource: Resource, timeoutMs: number): Promise<Body> {
  if (verb === "get" || verb === "list" || verb === "watch") return NO_BODY;
  const mediaType = request.headers["content-type"]?.split(";")[0]?.trim().toLowerCase();
  const findsDuplicates = request.query.get("fieldValidation") !== "Ignore";
  const bytes = await readBytes(request, timeoutMs);

  if (verb === "patch") {
    const patchType = PATCH_TYPES.find((type) => PATCH_MEDIA_TYPES[type] === mediaType);
    if (patchType === undefined) throw unsupportedMediaType(patchMediaTypesOf(resource));
    const body = patchType === "apply" ? await fromYaml(bytes, findsDuplicates) : fromJson(bytes, findsDuplicates);
    return { ...body, patchType };
  }
  const isDelete = verb === "delete" || verb === "deletecollection";
  if (isDelete && bytes.length === 0) return deleteOptionsInQuery(request.query, verb);
  if (!mediaType || mediaType === JSON_TYPE) return fromJson(bytes, findsDuplicates);
  if (mediaType === YAML_TYPE) return fromYaml(bytes, findsDuplicates);
  if (mediaType === PROTOBUF_TYPE && (isDelete || !resource.custom)) {
    const { decodeProtobuf } = await import("../../api/protobuf/decode.ts");
    const expected = isDelete ? { apiVersion: "v1", kind: "DeleteOptions" } : resource.type;
    return { body: decodeProtobuf(bytes, expected), duplicateFields: [] };
  }
  throw unsupportedMediaType(resource.custom ? [JSON_TYPE, YAML_TYPE] : [JSON_TYPE, YAML_TYPE, PROTOBUF_TYPE]);
}

import { createHash } from "node:crypto";
import { stringifyJson } from "../../api/json.ts";
import type { JsonRecord } from "../../api/values.ts";
import { loadDescriptions } from "./descriptions.ts";
import { v2Document, v3Document } from "./documents.ts";
import { encodeGnostic } from "./gnostic.ts";
import { groupVersionPath, type PublishedResource } from "./published.ts";

export type { PublishedResource } from "./published.ts";

export type OpenApiAnswer = { readonly contentType: string; readonly body: Uint8Array; readonly etag: string };

const V2_PATH = "/openapi/v2";
const V3_PATH = "/openapi/v3";
const JSON_TYPE = "application/json";
const GNOSTIC_TYPE = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
/** client-go asks for the same type with an `@` in it, which is not legal in a reply's Content-Type. */
const ASKS_FOR_GNOSTIC = /application\/com\.github\.proto-openapi\.spec\.v2[.@]v1\.0\+protobuf/;

/** The OpenAPI documents for a fixed set of resources. Each is built when it is first asked for. */
export class OpenApi {
  readonly #resources: readonly PublishedResource[];
  readonly #proxiedPaths: readonly string[];
  readonly #byGroupVersion = new Map<string, PublishedResource[]>();
  /** At most one for each group version, the index, and v2 in its two encodings. */
  readonly #answers = new Map<string, OpenApiAnswer>();

  /** The index also links to `proxied`, whose documents come from their own servers. */
  constructor(resources: readonly PublishedResource[], proxied: readonly { group: string; version: string }[] = []) {
    this.#resources = resources;
    this.#proxiedPaths = proxied.map(groupVersionPath);
    for (const resource of resources) {
      const path = groupVersionPath(resource.type);
      this.#byGroupVersion.set(path, [...(this.#byGroupVersion.get(path) ?? []), resource]);
    }
  }

  /** `path` has no query. Undefined means that there is no such document. */
  answer(path: string, accept: string): OpenApiAnswer | undefined {
    if (path === V2_PATH) {
      const build = (): JsonRecord => v2Document(this.#resources, loadDescriptions());
      if (ASKS_FOR_GNOSTIC.test(accept)) return this.#cached(GNOSTIC_TYPE, () => gnosticAnswer(build()));
      return this.#cached(path, () => jsonAnswer(build()));
    }
    if (path === V3_PATH) return this.#cached(path, () => jsonAnswer(this.#index()));
    const resources = path.startsWith(`${V3_PATH}/`) && this.#byGroupVersion.get(path.slice(V3_PATH.length + 1));
    return resources ? this.#cached(path, () => jsonAnswer(v3Document(resources, loadDescriptions()))) : undefined;
  }

  #cached(key: string, build: () => OpenApiAnswer): OpenApiAnswer {
    const answer = this.#answers.get(key) ?? build();
    this.#answers.set(key, answer);
    return answer;
  }

  /**
   * A link's hash changes with the resources behind it, and is taken from them so that no document need be built.
   * It does not cover Flotilla's own version: replies are to be revalidated by their ETag, never marked immutable.
   */
  #index(): JsonRecord {
    const paths: Record<string, JsonRecord> = {};
    for (const path of this.#proxiedPaths) paths[path] = { serverRelativeURL: `${V3_PATH}/${path}` };
    for (const [path, resources] of this.#byGroupVersion) {
      const hash = digest(stringifyJson(resources.map(fingerprint)));
      paths[path] = { serverRelativeURL: `${V3_PATH}/${path}?hash=${hash}` };
    }
    return { paths };
  }
}

function fingerprint({ type, verbs, subresources, customSchema, listKind }: PublishedResource): unknown {
  return [type.kind, type.plural, type.namespaced, verbs, subresources.map(({ name }) => name), customSchema, listKind];
}

function jsonAnswer(document: JsonRecord): OpenApiAnswer {
  return answerWith(JSON_TYPE, Buffer.from(stringifyJson(document)));
}

function gnosticAnswer(document: JsonRecord): OpenApiAnswer {
  return answerWith(GNOSTIC_TYPE, encodeGnostic(document));
}

function answerWith(contentType: string, body: Uint8Array): OpenApiAnswer {
  return { contentType, body, etag: `"${digest(body)}"` };
}

function digest(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex").toUpperCase();
}

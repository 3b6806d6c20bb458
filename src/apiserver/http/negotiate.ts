import { ApiError, badRequest } from "../../api/errors.ts";
import type { HttpRequest } from "./message.ts";

const VIEWS = ["Table", "PartialObjectMetadata", "PartialObjectMetadataList"] as const;
const ROW_OBJECTS = ["None", "Metadata", "Object"] as const;

/** How the client wants its answer. */
export type Format = {
  readonly isYaml: boolean;
  /** Undefined for the objects themselves. */
  readonly view?: {
    readonly kind: (typeof VIEWS)[number];
    readonly apiVersion: string;
    /** What each row of a Table carries. */
    readonly rowObject: (typeof ROW_OBJECTS)[number];
  };
};

export type MediaRange = { readonly type: string; readonly parameters: ReadonlyMap<string, string> };

export const PROTOBUF_TYPE = "application/vnd.kubernetes.protobuf";

const PLAIN_JSON: Format = { isYaml: false };
const JSON_RANGES = ["application/json", "application/*", "*/*"];

/** Most wanted first. */
export function parseAccept(accept: string): MediaRange[] {
  const ranges = accept.split(",").map((range) => {
    const [type = "", ...pairs] = range.split(";").map((part) => part.trim());
    const parameters = new Map(pairs.map((pair) => [pair.split("=")[0] ?? "", pair.slice(pair.indexOf("=") + 1)]));
    return { type: type.toLowerCase(), parameters };
  });
  const quality = ({ parameters }: MediaRange): number => Number(parameters.get("q") ?? 1);
  return ranges.sort((a, b) => quality(b) - quality(a));
}

export function notAcceptable(message: string): ApiError {
  return new ApiError(406, "NotAcceptable", message);
}

function rowObjectIn(query: URLSearchParams): (typeof ROW_OBJECTS)[number] {
  const given = query.get("includeObject") || "Metadata";
  const rowObject = ROW_OBJECTS.find((known) => known === given);
  if (rowObject === undefined) throw badRequest(`includeObject must be one of ${ROW_OBJECTS.join(", ")}`);
  return rowObject;
}

/**
 * Answers are JSON or YAML. A client that names only protobuf gets JSON wherever Kubernetes would not refuse it,
 * since client-go decodes by the type of the answer. Custom resources have no protobuf form, but their metadata has.
 */
export function negotiate({ headers: { accept }, query }: HttpRequest, isCustom: boolean): Format {
  if (!accept || JSON_RANGES.includes(accept)) return PLAIN_JSON;
  for (const { type, parameters } of parseAccept(accept)) {
    const isYaml = type === "application/yaml";
    const hasProtobuf = parameters.get("as")?.startsWith("PartialObjectMetadata") ?? !isCustom;
    if (!isYaml && !JSON_RANGES.includes(type) && !(type === PROTOBUF_TYPE && hasProtobuf)) continue;
    if (!parameters.has("as")) return { isYaml };
    const kind = VIEWS.find((view) => view === parameters.get("as"));
    const apiVersion = `${parameters.get("g")}/${parameters.get("v")}`;
    if (kind && (apiVersion === "meta.k8s.io/v1" || apiVersion === "meta.k8s.io/v1beta1")) {
      return { isYaml, view: { kind, apiVersion, rowObject: rowObjectIn(query) } };
    }
  }
  throw notAcceptable("only the following media types are accepted: application/json, application/yaml");
}

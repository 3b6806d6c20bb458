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

/** Answers are JSON or YAML. Every client that prefers protobuf also accepts JSON. */
export function negotiate({ headers: { accept }, query }: HttpRequest): Format {
  if (!accept || JSON_RANGES.includes(accept)) return PLAIN_JSON;
  for (const { type, parameters } of parseAccept(accept)) {
    const isYaml = type === "application/yaml";
    if (!isYaml && !JSON_RANGES.includes(type)) continue;
    if (!parameters.has("as")) return { isYaml };
    const kind = VIEWS.find((view) => view === parameters.get("as"));
    const apiVersion = `${parameters.get("g")}/${parameters.get("v")}`;
    if (kind && (apiVersion === "meta.k8s.io/v1" || apiVersion === "meta.k8s.io/v1beta1")) {
      return { isYaml, view: { kind, apiVersion, rowObject: rowObjectIn(query) } };
    }
  }
  throw notAcceptable("only the following media types are accepted: application/json, application/yaml");
}

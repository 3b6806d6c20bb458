import { formatAge } from "../../api/duration.ts";
import { ApiError } from "../../api/errors.ts";
import { stringifyJson } from "../../api/json.ts";
import { evaluateJsonPath, type JsonPath, parseJsonPath } from "../../api/jsonpath.ts";
import type { KubeObject } from "../../api/object.ts";
import { parseTimeMs } from "../../api/time.ts";
import type { CustomResourceColumnDefinition } from "../../api/types/apiextensions-v1.ts";
import { type Column, nameColumn } from "../columns.ts";

const AGE: CustomResourceColumnDefinition = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };

/** The name, then the definition's columns, up to the first whose path cannot be parsed. */
export function printerColumns(definitions: readonly CustomResourceColumnDefinition[] = [AGE]): Column<KubeObject>[] {
  const columns = [nameColumn];
  for (const { jsonPath, description, ...heading } of definitions) {
    const path = tryParse(jsonPath);
    if (path === undefined) break;
    columns.push({
      ...heading,
      description: description ?? `Custom resource definition column (in JSONPath format): ${jsonPath}`,
      cell: (object, nowMs) => cellOf(heading.type, evaluateJsonPath(path, object)[0], nowMs),
    });
  }
  return columns;
}

function tryParse(jsonPath: string): JsonPath | undefined {
  try {
    return parseJsonPath(jsonPath);
  } catch (error) {
    if (error instanceof ApiError) return undefined;
    throw error;
  }
}

/** A value of another type than its column's leaves the cell empty, but anything can be shown as a string. */
function cellOf(type: string, value: unknown, nowMs: number): unknown {
  if (value === undefined || value === null) return null;
  if (type === "string") return typeof value === "string" ? value : stringifyJson(value);
  if (typeof value === "bigint") return type === "integer" || type === "number" ? value : null;
  if (type === "integer" && typeof value === "number") return Math.trunc(value);
  if (type !== "date" || typeof value !== "string") return typeof value === type ? value : null;
  const thenMs = parseTimeMs(value);
  if (thenMs === undefined) return value === "" ? "<unknown>" : "<invalid>";
  return formatAge(nowMs - thenMs);
}

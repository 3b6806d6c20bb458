import type { KubeObject } from "../../api/object.ts";
import type { ListMeta } from "../../api/types/meta-v1.ts";
import type { JsonRecord } from "../../api/values.ts";
import { createdAtColumn, nameColumn } from "../columns.ts";
import type { Resource } from "../resource.ts";
import { type Format, notAcceptable } from "./negotiate.ts";

export type View = NonNullable<Format["view"]>;
type Viewer = {
  readonly view: View;
  readonly resource: Pick<Resource, "columns" | "rowConditions">;
  readonly nowMs: number;
};

function metadataOnly({ metadata }: KubeObject, { apiVersion }: View): JsonRecord {
  return { kind: "PartialObjectMetadata", apiVersion, metadata };
}

/** What `kubectl get` prints: the server chooses the columns and fills the cells. */
function tableOf(objects: readonly KubeObject[], metadata: ListMeta, { view, resource, nowMs }: Viewer): JsonRecord {
  const columns = resource.columns ?? [nameColumn, createdAtColumn];
  const columnDefinitions = columns.map(({ name, type = "string", format = "", description = "", priority = 0 }) => ({
    name,
    type,
    format,
    description,
    priority,
  }));
  const rows = objects.map((object) => ({
    cells: columns.map((column) => column.cell(object, nowMs) ?? null),
    conditions: resource.rowConditions?.(object),
    object: { None: null, Metadata: metadataOnly(object, view), Object: object }[view.rowObject],
  }));
  return { kind: "Table", apiVersion: view.apiVersion, metadata, columnDefinitions, rows };
}

export function viewOfObject(object: KubeObject, viewer: Viewer): JsonRecord {
  const { view } = viewer;
  if (view.kind === "Table") return tableOf([object], { resourceVersion: object.metadata.resourceVersion }, viewer);
  if (view.kind === "PartialObjectMetadata") return metadataOnly(object, view);
  throw notAcceptable("you requested PartialObjectMetadataList, but the requested object is not a list");
}

export function viewOfList(objects: readonly KubeObject[], metadata: ListMeta, viewer: Viewer): JsonRecord {
  const { view } = viewer;
  if (view.kind === "Table") return tableOf(objects, metadata, viewer);
  if (view.kind === "PartialObjectMetadata") {
    throw notAcceptable("you requested PartialObjectMetadata, but the requested object is a list");
  }
  const items = objects.map((object) => metadataOnly(object, view));
  return { kind: view.kind, apiVersion: view.apiVersion, metadata, items };
}

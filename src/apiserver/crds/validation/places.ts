import { EMBEDDED, itemsOf, LIST_TYPE, OBJECT_FIELDS, type SchemaNode, valuesOf } from "../schema-node.ts";

/** One level of a definition's schema, and what its position in the whole allows. */
export type Place = {
  readonly node: SchemaNode;
  readonly path: string;
  readonly level: "root" | "field" | "item";
  /** Within the `apiVersion`, `kind` or `metadata` of the whole object, or of one embedded in it. */
  readonly withinObjectField?: "root" | "embedded";
  /** The path of the nearest list above whose items cannot be matched with those of an earlier version. */
  readonly unkeyedList?: string;
  /** The most values that one object can hold here, if every list and map above is bounded. */
  readonly occurrences: number | undefined;
};

/** The root and all below it, parents first. The alternatives of `anyOf` and the like only add constraints, and are left out. */
export function placesIn(root: SchemaNode, path: string): Place[] {
  const places: Place[] = [];
  const visit = (place: Place): void => {
    places.push(place);
    for (const child of placesBelow(place)) visit(child);
  };
  visit({ node: root, path, level: "root", occurrences: 1 });
  return places;
}

function* placesBelow(parent: Place): Generator<Place> {
  const { node, path, level, occurrences } = parent;
  const times = (limit: number | bigint | undefined): number | undefined =>
    limit === undefined || occurrences === undefined ? undefined : occurrences * Number(limit);

  for (const [name, child] of Object.entries(node.properties ?? {})) {
    const isObjectField = (level === "root" || node[EMBEDDED]) && OBJECT_FIELDS.includes(name);
    const owner = level === "root" ? "root" : "embedded";
    const withinObjectField = isObjectField ? owner : parent.withinObjectField;
    yield { ...parent, node: child, path: `${path}.properties[${name}]`, level: "field", withinObjectField };
  }
  const values = valuesOf(node);
  if (values) {
    const valuesPath = `${path}.additionalProperties`;
    yield { ...parent, node: values, path: valuesPath, level: "field", occurrences: times(node.maxProperties) };
  }
  const items = itemsOf(node);
  if (items) {
    const unkeyedList = parent.unkeyedList ?? (node[LIST_TYPE] === "map" ? undefined : path);
    yield {
      ...parent,
      node: items,
      path: `${path}.items`,
      level: "item",
      unkeyedList,
      occurrences: times(node.maxItems),
    };
  }
}

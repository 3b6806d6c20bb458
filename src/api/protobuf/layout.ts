import type { Field, StructSchema } from "../schema/schema.ts";

/** What each field number of a message stands for. */
export type Layout = Map<number, Slot>;

/** A field of the JSON object, or a nested message whose fields JSON writes into the same object. */
export type Slot =
  | { readonly kind: "field"; readonly name: string; readonly field: Field }
  | { readonly kind: "inlined"; readonly layout: Layout };

const layouts = new WeakMap<StructSchema, Layout>();

export function layoutOf(schema: StructSchema): Layout {
  const cached = layouts.get(schema);
  if (cached !== undefined) return cached;
  const layout: Layout = new Map();
  for (const [name, field] of schema.fields)
    place(layout, field.protobuf?.numbers ?? [], { kind: "field", name, field });
  layouts.set(schema, layout);
  return layout;
}

function place(layout: Layout, [number, ...innerNumbers]: readonly number[], slot: Slot): void {
  if (number === undefined) return;
  if (innerNumbers.length === 0) {
    layout.set(number, slot);
    return;
  }
  const existing = layout.get(number);
  const inner: Layout = existing?.kind === "inlined" ? existing.layout : new Map();
  layout.set(number, { kind: "inlined", layout: inner });
  place(inner, innerNumbers, slot);
}

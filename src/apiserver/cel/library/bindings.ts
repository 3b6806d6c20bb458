import { type Overload, overload } from "../overload.ts";
import { fail, type Optional } from "../values.ts";

/** Completes the macro `cel.bind`, which Kubernetes offers only to device selectors. */
export function bindingsLibrary(): Overload[] {
  return [
    overload("cel.bind(optional<A>): A", ({ value }: Optional) =>
      value === undefined ? fail("nothing is bound") : value,
    ),
  ];
}

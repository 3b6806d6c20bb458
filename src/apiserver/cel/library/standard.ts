import type { Overload } from "../overload.ts";
import { addressLibrary } from "./addresses.ts";
import { conversionLibrary } from "./conversions.ts";
import { interpolationLibrary } from "./interpolation.ts";
import { listLibrary } from "./lists.ts";
import { namedFormatLibrary } from "./named-formats.ts";
import { operatorLibrary } from "./operators.ts";
import { optionalLibrary } from "./optionals.ts";
import { quantityLibrary } from "./quantities.ts";
import { semverLibrary } from "./semver.ts";
import { stringLibrary } from "./strings.ts";
import { timeLibrary } from "./times.ts";
import { urlLibrary } from "./urls.ts";

/** CEL's own functions and operators, and those that Kubernetes adds. */
export function standardLibrary(): Overload[] {
  return [
    operatorLibrary,
    conversionLibrary,
    timeLibrary,
    stringLibrary,
    interpolationLibrary,
    listLibrary,
    optionalLibrary,
    urlLibrary,
    quantityLibrary,
    addressLibrary,
    namedFormatLibrary,
    semverLibrary,
  ].flatMap((library) => library());
}

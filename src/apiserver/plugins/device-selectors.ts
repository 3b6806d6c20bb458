import { invalidObject } from "../../api/errors.ts";
import { disallowed, type FieldError, invalid } from "../../api/field-errors.ts";
import { qualifiedName } from "../../api/resource-type.ts";
import {
  DeviceClasses,
  type DeviceSelector,
  type ResourceClaimSpec,
  ResourceClaims,
  ResourceClaimTemplates,
} from "../../api/types/resource-v1.ts";
import type { AdmissionPlugin } from "../admission.ts";
import type { Compiled } from "../cel/program.ts";
import { BOOL, type CelType, DYN, describeType, mapType, objectType, STRING } from "../cel/types.ts";

type Located = { readonly path: string; readonly expression: string };

const COST_LIMIT = 1_000_000;

function expressionsIn(path: string, selectors: readonly DeviceSelector[] = []): Located[] {
  return selectors.flatMap(({ cel }, index) =>
    cel ? { path: `${path}.selectors[${index}].cel.expression`, expression: cel.expression } : [],
  );
}

function requestedExpressions(path: string, { devices }: ResourceClaimSpec): Located[] {
  return (devices?.requests ?? []).flatMap(({ exactly, firstAvailable = [] }, index) => {
    const requestPath = `${path}.devices.requests[${index}]`;
    return [
      ...expressionsIn(`${requestPath}.exactly`, exactly?.selectors),
      ...firstAvailable.flatMap(({ selectors }, option) =>
        expressionsIn(`${requestPath}.firstAvailable[${option}]`, selectors),
      ),
    ];
  });
}

function expressionsOf(object: unknown): Located[] {
  if (DeviceClasses.is(object)) return expressionsIn("spec", object.spec.selectors);
  if (ResourceClaims.is(object)) return requestedExpressions("spec", object.spec);
  return ResourceClaimTemplates.is(object) ? requestedExpressions("spec.spec", object.spec.spec) : [];
}

/** The sizes are those that a ResourceSlice may have. */
function byDomainAndName(value: CelType): CelType {
  const names = { ...mapType({ ...STRING, maxSize: 32 }, value), maxSize: 32 };
  return { ...mapType({ ...STRING, maxSize: 63 }, names), maxSize: 32 };
}

function problemsOf({ path, expression }: Located, { program, error }: Compiled): FieldError[] {
  if (program === undefined) return [invalid(path, expression, `compilation failed: ${error}`)];
  const { resultType, estimatedCost } = program;
  if (resultType.name !== BOOL.name && resultType.name !== DYN.name) {
    return [invalid(path, expression, `must evaluate to bool or the unknown type, not ${describeType(resultType)}`)];
  }
  return estimatedCost > COST_LIMIT ? [disallowed(path, "too complex, exceeds cost limit")] : [];
}

/**
 * Refuses a device selector that does not compile, or could cost too much. This is validation, but CEL is loaded on
 * first use, and only a plugin can wait for that.
 */
export const deviceSelectors: AdmissionPlugin = {
  name: "DeviceSelectors",
  resources: [DeviceClasses, ResourceClaims, ResourceClaimTemplates].map(qualifiedName),
  async validate({ object, subresource, resource, name, server }) {
    const expressions = subresource === undefined ? expressionsOf(object) : [];
    if (expressions.length === 0) return;
    const loading = Promise.all([import("../cel/program.ts"), import("../cel/library/bindings.ts")]);
    const [{ compile }, { bindingsLibrary }] = await server.clock.track(loading);
    const device = objectType({
      driver: { ...STRING, maxSize: 63 },
      attributes: byDomainAndName({ ...DYN, maxSize: 64 }),
      capacity: byDomainAndName({ name: "kubernetes.Quantity" }),
    });
    const errors = expressions.flatMap((located) =>
      problemsOf(located, compile(located.expression, { device }, bindingsLibrary())),
    );
    if (errors.length > 0) throw invalidObject(resource.type, name, errors);
  },
};

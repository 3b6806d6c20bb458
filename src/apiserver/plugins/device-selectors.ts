import { invalidObject } from "../../api/errors.ts";
import { invalid } from "../../api/field-errors.ts";
import { qualifiedName } from "../../api/resource-type.ts";
import {
  DeviceClasses,
  type DeviceSelector,
  type ResourceClaimSpec,
  ResourceClaims,
  ResourceClaimTemplates,
} from "../../api/types/resource-v1.ts";
import type { AdmissionPlugin } from "../admission.ts";

type Located = { readonly path: string; readonly expression: string };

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

/**
 * Refuses a device selector with a syntax error or an unknown variable. This is validation, but the CEL parser is
 * loaded on first use, and only a plugin can wait for that.
 */
export const deviceSelectors: AdmissionPlugin = {
  name: "DeviceSelectors",
  resources: [DeviceClasses, ResourceClaims, ResourceClaimTemplates].map(qualifiedName),
  async validate({ object, subresource, resource, name, server }) {
    const expressions = subresource === undefined ? expressionsOf(object) : [];
    if (expressions.length === 0) return;
    const { Environment, ParseError } = await server.clock.track(import("@marcbachmann/cel-js"));
    const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false });
    environment.registerVariable("device", "dyn");
    const errors = expressions.flatMap(({ path, expression }) => {
      const { error } = environment.check(expression);
      // Any other complaint may be about a function that Kubernetes has and this environment lacks.
      const isCertain = error instanceof ParseError || error?.message.startsWith("Unknown variable");
      return isCertain ? invalid(path, expression, `compilation failed: ${error?.message}`) : [];
    });
    if (errors.length > 0) throw invalidObject(resource.type, name, errors);
  },
};

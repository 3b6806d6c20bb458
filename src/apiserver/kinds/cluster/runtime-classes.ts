import { dnsLabelProblems } from "../../../api/names.ts";
import { type RuntimeClass, RuntimeClasses, type Scheduling } from "../../../api/types/node-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { validateOverhead } from "../pods/spec/resources.ts";
import { duplicates, type FieldErrors, optional, unchanged, wellFormed } from "../validation/fields.ts";
import { validateLabels } from "../validation/metadata.ts";
import { validateTolerations } from "../validation/node-selector.ts";

function validateScheduling(path: string, { nodeSelector, tolerations }: Scheduling): FieldErrors {
  return [
    ...validateLabels(`${path}.nodeSelector`, nodeSelector),
    // Kubernetes repeats the field's name in these paths.
    ...validateTolerations(`${path}.tolerations.tolerations`, tolerations),
    ...duplicates(`${path}.tolerations`, tolerations, ({ key, operator, value, effect }) =>
      JSON.stringify({ key, operator, value, effect }),
    ),
  ];
}

function validate({ handler, overhead, scheduling }: RuntimeClass, previous: RuntimeClass | undefined): FieldErrors {
  return [
    ...wellFormed("handler", handler, dnsLabelProblems),
    ...optional("overhead", overhead?.podFixed, validateOverhead),
    ...optional("scheduling", scheduling, validateScheduling),
    ...(previous ? unchanged("handler", handler, previous.handler) : []),
  ];
}

export const runtimeClasses: Resource = defineResource<RuntimeClass>({
  type: RuntimeClasses,
  createsOnUpdate: true,
  requiresResourceVersion: true,
  validate,
  columns: [
    nameColumn,
    { name: "Handler", description: "The runtime's configuration that runs its pods.", cell: ({ handler }) => handler },
    ageColumn,
  ],
});

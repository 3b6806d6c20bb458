import { forbidden } from "../../../api/errors.ts";
import type { Draft } from "../../../api/object.ts";
import { type PriorityClass, PriorityClasses } from "../../../api/types/scheduling-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { disallowedIf, type FieldErrors, requiredOneOf, unchanged } from "../validation/fields.ts";

const HIGHEST_USER_PRIORITY = 1_000_000_000;

export const SYSTEM_PRIORITY_CLASSES: readonly Draft<PriorityClass>[] = [
  {
    metadata: { name: "system-node-critical" },
    value: 2_000_001_000,
    description: "For pods that their node cannot do without.",
  },
  {
    metadata: { name: "system-cluster-critical" },
    value: 2_000_000_000,
    description: "For pods that the cluster cannot do without, on whichever node.",
  },
];

function systemClassNamed(name: string): Draft<PriorityClass> | undefined {
  return SYSTEM_PRIORITY_CLASSES.find(({ metadata }) => metadata.name === name);
}

function validateValue({ metadata: { name }, value, globalDefault }: PriorityClass): FieldErrors {
  if (name?.startsWith("system-")) {
    const isSystemClass = systemClassNamed(name)?.value === value && !globalDefault;
    const detail = "priority class names with 'system-' prefix are reserved for system use only";
    return disallowedIf(!isSystemClass, "metadata.name", detail);
  }
  const detail = `maximum allowed value of a user defined priority is ${HIGHEST_USER_PRIORITY}`;
  return disallowedIf(value > HIGHEST_USER_PRIORITY, "value", detail);
}

function validate(priorityClass: PriorityClass, previous: PriorityClass | undefined): FieldErrors {
  const { value, preemptionPolicy } = priorityClass;
  if (previous) {
    return [
      ...disallowedIf(value !== previous.value, "value", "may not be changed in an update."),
      ...unchanged("preemptionPolicy", preemptionPolicy, previous.preemptionPolicy),
    ];
  }
  return [
    ...validateValue(priorityClass),
    ...requiredOneOf("preemptionPolicy", preemptionPolicy, ["PreemptLowerPriority", "Never"]),
  ];
}

export const priorityClasses: Resource = defineResource<PriorityClass>({
  type: PriorityClasses,
  defaults: (priorityClass) =>
    priorityClass.preemptionPolicy === undefined
      ? { ...priorityClass, preemptionPolicy: "PreemptLowerPriority" }
      : priorityClass,
  isNewGeneration: () => false,
  validate,
  deletion: {
    begin(priorityClass) {
      const { name } = priorityClass.metadata;
      if (!systemClassNamed(name)) return priorityClass;
      throw forbidden(PriorityClasses, name, "this is a system priority class and cannot be deleted");
    },
  },
  columns: [
    nameColumn,
    { name: "Value", type: "integer", description: "The priority of its pods.", cell: ({ value }) => value },
    {
      name: "Global-Default",
      type: "boolean",
      description: "Whether pods that name no class get this one.",
      cell: ({ globalDefault }) => globalDefault ?? false,
    },
    ageColumn,
    {
      name: "PreemptionPolicy",
      description: "Whether its pods may evict pods of lower priority.",
      cell: ({ preemptionPolicy }) => preemptionPolicy ?? "",
    },
  ],
});

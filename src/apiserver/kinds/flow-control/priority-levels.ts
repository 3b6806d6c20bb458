import { required, unsupported } from "../../../api/field-errors.ts";
import {
  type PriorityLevelConfiguration as Level,
  type PriorityLevelConfigurationSpec as LevelSpec,
  type LimitedPriorityLevelConfiguration as Limited,
  PriorityLevelConfigurations,
  type QueuingConfiguration,
} from "../../../api/types/flowcontrol-v1.ts";
import { deepEqual, own } from "../../../api/values.ts";
import { ageColumn, type Column, nameColumn } from "../../columns.ts";
import { specChanged } from "../../generation.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { NONE } from "../cells.ts";
import { editIfSet, withDefaults, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  type FieldErrors,
  inRange,
  invalidIf,
  nonNegative,
  oneOf,
  optional,
  positive,
  requiredIf,
  VALID,
} from "../validation/fields.ts";
import { flowStatusRules, notEnforcedWarnings } from "./common.ts";
import { PRIORITY_LEVELS } from "./suggested.ts";

const MAX_QUEUES = 10_000_000;
/** A flow's hand of queues is dealt from one hash, which has this many usable bits. */
const MAX_HASH_BITS = 60;

function defaultQueuing(queuing: QueuingConfiguration): QueuingConfiguration {
  const { queues, handSize, queueLengthLimit } = queuing;
  return withFields(queuing, {
    queues: queues || 64,
    handSize: handSize || 8,
    queueLengthLimit: queueLengthLimit || 50,
  });
}

function defaultLimited(limited: Limited): Limited {
  const limitResponse = editIfSet(limited.limitResponse, (response) =>
    withFields(response, { queuing: editIfSet(response.queuing, defaultQueuing) }),
  );
  return withDefaults(withFields(limited, { limitResponse }), { nominalConcurrencyShares: 30, lendablePercent: 0 });
}

function defaultSpec(spec: LevelSpec): LevelSpec {
  return withFields(spec, {
    limited: editIfSet(spec.limited, defaultLimited),
    exempt: editIfSet(spec.exempt, (exempt) =>
      withDefaults(exempt, { nominalConcurrencyShares: 0, lendablePercent: 0 }),
    ),
  });
}

function validateQueuing(
  path: string,
  { queues = 0, handSize = 0, queueLengthLimit }: QueuingConfiguration,
): FieldErrors {
  const bits = Math.ceil(Math.log2(queues) * handSize);
  return [
    ...positive(`${path}.queueLengthLimit`, queueLengthLimit),
    ...inRange(`${path}.queues`, queues, 1, MAX_QUEUES),
    ...inRange(`${path}.handSize`, handSize, 1, queues),
    ...invalidIf(
      bits > MAX_HASH_BITS,
      `${path}.handSize`,
      handSize,
      `required entropy bits of deckSize ${queues} and handSize ${handSize} should not be greater than ${MAX_HASH_BITS}`,
    ),
  ];
}

function validateShares(path: string, { nominalConcurrencyShares, lendablePercent }: Limited): FieldErrors {
  return [
    ...nonNegative(`${path}.nominalConcurrencyShares`, nominalConcurrencyShares ?? undefined),
    ...inRange(`${path}.lendablePercent`, lendablePercent, 0, 100),
  ];
}

function validateLimited(path: string, limited: Limited): FieldErrors {
  const { type = "", queuing } = limited.limitResponse ?? {};
  const queuingPath = `${path}.limitResponse.queuing`;
  return [
    ...validateShares(path, limited),
    ...nonNegative(`${path}.borrowingLimitPercent`, limited.borrowingLimitPercent),
    ...oneOf(`${path}.limitResponse.type`, type, ["Queue", "Reject"]),
    ...disallowedIf(
      type === "Reject" && queuing !== undefined,
      queuingPath,
      "must be nil if limited.limitResponse.type is not Limited",
    ),
    ...requiredIf(
      type === "Queue" && queuing === undefined,
      queuingPath,
      "must not be empty if limited.limitResponse.type is Limited",
    ),
    ...(type === "Queue" ? optional(queuingPath, queuing, validateQueuing) : VALID),
  ];
}

function validateForType({ type, limited, exempt }: LevelSpec): FieldErrors {
  if (type === "Exempt") {
    return [
      ...disallowedIf(limited !== undefined, "spec.limited", "must be nil if the type is not Limited"),
      ...optional("spec.exempt", exempt, validateShares),
    ];
  }
  if (type !== "Limited") return [unsupported("spec.type", type, ["Exempt", "Limited"])];
  return [
    ...disallowedIf(exempt !== undefined, "spec.exempt", "must be nil if the type is Limited"),
    ...(limited
      ? validateLimited("spec.limited", limited)
      : [required("spec.limited", "must not be empty when type is Limited")]),
  ];
}

function validate({ metadata: { name }, spec }: Level): FieldErrors {
  const altersCatchAll = name === "catch-all" && !deepEqual(spec, own(PRIORITY_LEVELS, name));
  const altersExempt = name === "exempt" && (spec.type !== "Exempt" || spec.limited !== undefined);
  return [
    ...invalidIf(
      (name === "exempt") !== (spec.type === "Exempt"),
      "spec.type",
      spec.type,
      "type must be 'Exempt' if and only if name is 'exempt'",
    ),
    ...validateForType(spec),
    ...invalidIf(altersCatchAll || altersExempt, "spec", spec, `spec of '${name}' must equal the fixed value`),
  ];
}

function queuingColumn(name: string, field: keyof QueuingConfiguration, description: string): Column<Level> {
  return { name, description, cell: ({ spec }) => spec.limited?.limitResponse?.queuing?.[field] ?? NONE };
}

export const priorityLevels: Resource = defineResource<Level>({
  type: PriorityLevelConfigurations,
  defaults: (level) => withFields(level, { spec: defaultSpec(level.spec) }),
  isNewGeneration: specChanged,
  validate,
  warnings: notEnforcedWarnings,
  status: flowStatusRules(),
  columns: [
    nameColumn,
    { name: "Type", description: "Limited or Exempt.", cell: ({ spec }) => spec.type },
    {
      name: "NominalConcurrencyShares",
      description: "Its share of the requests that run at once.",
      cell: ({ spec }) => spec.limited?.nominalConcurrencyShares ?? NONE,
    },
    queuingColumn("Queues", "queues", "How many queues it has."),
    queuingColumn("HandSize", "handSize", "How many of them one flow may use."),
    queuingColumn("QueueLengthLimit", "queueLengthLimit", "How many requests may wait in each."),
    ageColumn,
  ],
});

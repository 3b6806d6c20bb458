/** The public way into the hub's placement: the input is held to the rules of admission first. */
import { ApiError } from "../api/errors.ts";
import { describeFieldErrors } from "../api/field-errors.ts";
import { isReplicaCount } from "../api/fleet/replica-bounds.ts";
import * as schema from "../api/schema/build.ts";
import { conform } from "../api/schema/conform.ts";
import type { StructSchema } from "../api/schema/schema.ts";
import { isRecord } from "../api/values.ts";
import { validateTaints } from "../apiserver/kinds/fleet/clusters.ts";
import { defaultPlacement, validateBounds, validatePlacement } from "../apiserver/kinds/fleet/placement.ts";
import { coreType, list, requiredText, text, texts } from "../apiserver/kinds/fleet/schemas/common.ts";
import { placementSchema } from "../apiserver/kinds/fleet/schemas/propagation.ts";
import {
  duplicates,
  each,
  eachEntry,
  type FieldErrors,
  invalidIf,
  nonNegative,
  oneOf,
  present,
} from "../apiserver/kinds/validation/fields.ts";
import { type PlacementInput, type PlacementPlan, TRIGGERS } from "../fleet/placement/input.ts";
import { planPlacement } from "../fleet/placement/plan.ts";

/** A recorded test case may carry these beside the input. */
const NOTES = ["name", "samples", "quirk", "expect"];

function inputSchema(): StructSchema {
  const quantities = schema.mapOf(schema.quantity);
  return schema.struct({
    uid: requiredText,
    clusters: list({
      name: requiredText,
      labels: schema.mapOf(schema.string),
      provider: text,
      region: text,
      zones: texts,
      taints: schema.listOf(coreType("Taint")),
      free: quantities,
      unusable: text,
      servesKind: schema.boolean,
    }),
    placement: schema.always(placementSchema()),
    replicas: schema.int32,
    requests: quantities,
    previous: schema.mapOf(schema.int32),
    trigger: text,
    affinityName: text,
    bounds: schema.anyJson,
    ...Object.fromEntries(NOTES.map((name) => [name, schema.anyJson])),
  });
}

function badInput(why: string, cause?: unknown): TypeError {
  return new TypeError(`planPlacement: ${why}`, { cause });
}

/** Holds of whatever conforms to `inputSchema`, once an empty list of clusters has been put back. */
function isInput(conformed: unknown): conformed is PlacementInput {
  return isRecord(conformed) && Array.isArray(conformed.clusters);
}

function readInput(given: unknown): PlacementInput {
  if (!isRecord(given)) throw badInput("the input must be an object with uid, clusters, placement and replicas");
  try {
    const { value, unknownFields } = conform(inputSchema(), given);
    if (unknownFields.length > 0) throw badInput(`unknown field ${unknownFields.join(", ")}`);
    const input = isRecord(value) && Array.isArray(given.clusters) ? { clusters: [], ...value } : value;
    if (!isInput(input)) throw badInput("clusters must be a list");
    return { ...input, placement: defaultPlacement(input.placement) };
  } catch (error) {
    throw error instanceof ApiError ? badInput(error.message, error) : error;
  }
}

function validate(input: PlacementInput): FieldErrors {
  return [
    ...present("uid", input.uid, "the template's uid settles ties"),
    ...each("clusters", input.clusters, (path, { name, taints }) => [
      ...present(`${path}.name`, name),
      ...validateTaints(`${path}.taints`, taints),
    ]),
    ...duplicates("clusters", input.clusters, ({ name }) => name, ".name"),
    ...validatePlacement("placement", input.placement),
    ...nonNegative("replicas", input.replicas),
    ...eachEntry(input.requests, (name, amount) =>
      invalidIf(String(amount).startsWith("-"), `requests.${name}`, amount, "may not be negative"),
    ),
    ...eachEntry(input.previous, (name, held) =>
      invalidIf(!isReplicaCount(held), `previous.${name}`, held, "may not be negative"),
    ),
    ...oneOf("trigger", input.trigger, TRIGGERS),
    ...validateBounds("bounds", input.bounds),
  ];
}

/** Says where a hub would put a workload, and why not elsewhere. Throws a TypeError that names any faulty field. */
export function checkAndPlanPlacement(given: PlacementInput): PlacementPlan {
  const input = readInput(given);
  const errors = validate(input);
  if (errors.length > 0) throw badInput(describeFieldErrors(errors));
  return planPlacement(input);
}

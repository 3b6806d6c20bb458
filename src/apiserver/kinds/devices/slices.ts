import { invalid, required } from "../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../../api/names.ts";
import {
  type Device,
  type DeviceAttribute,
  type ResourceSlice,
  type ResourceSliceSpec,
  ResourceSlices,
} from "../../../api/types/resource-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { specChanged } from "../../generation.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { validateCsiDriverName } from "../pods/spec/drivers.ts";
import { storedOnly } from "../stored-only.ts";
import {
  eachEntry,
  type FieldErrors,
  invalidIf,
  nonNegative,
  optional,
  positive,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { atMostBytes } from "../validation/metadata.ts";
import { validateNodeSelector } from "../validation/node-selector.ts";
import { distinct, validateAttributeName, validatePoolName } from "./limits.ts";

const MAX_DEVICES = 128;
const MAX_PROPERTIES = 32;
const MAX_VALUE_BYTES = 64;
const NUMBER = "(0|[1-9]\\d*)";
const PRERELEASE_PART = `(${NUMBER}|\\d*[a-zA-Z-][0-9a-zA-Z-]*)`;
const SEMANTIC_VERSION = new RegExp(
  `^${NUMBER}\\.${NUMBER}\\.${NUMBER}(-${PRERELEASE_PART}(\\.${PRERELEASE_PART})*)?(\\+[0-9a-zA-Z-]+(\\.[0-9a-zA-Z-]+)*)?$`,
);

/** Partitions, taints, shared capacity and binding conditions are off by default, which leaves this much of a device. */
function plainDevice({ name, attributes, capacity }: Device): Device {
  const amounts = capacity && Object.fromEntries(Object.entries(capacity).map(([key, { value }]) => [key, { value }]));
  return { name, attributes, capacity: amounts };
}

function withoutDisabledFields(slice: ResourceSlice): ResourceSlice {
  const { sharedCounters: _counters, perDeviceNodeSelection: _selection, ...spec } = slice.spec;
  return { ...slice, spec: { ...spec, devices: spec.devices?.map(plainDevice) ?? null } };
}

function validateAttribute(path: string, attribute: DeviceAttribute): FieldErrors {
  const { string, version } = attribute;
  const values = Object.values(attribute).filter((value) => value !== undefined);
  const exactlyOne = "exactly one value must be specified";
  const isBadVersion = version !== undefined && !SEMANTIC_VERSION.test(version);
  return [
    ...atMostBytes(`${path}.string`, string, MAX_VALUE_BYTES),
    ...atMostBytes(`${path}.version`, version, MAX_VALUE_BYTES),
    ...invalidIf(isBadVersion, `${path}.version`, version, "must be a string compatible with semver.org spec 2.0.0"),
    ...(values.length === 0 ? [required(path, exactlyOne)] : invalidIf(values.length > 1, path, attribute, exactlyOne)),
  ];
}

function validateDevice(path: string, { name, attributes = {}, capacity = {} }: Device): FieldErrors {
  const count = Object.keys(attributes).length + Object.keys(capacity).length;
  return [
    ...wellFormed(`${path}.name`, name, dnsLabelProblems),
    ...eachEntry(attributes, (key, attribute) => [
      ...validateAttributeName(`${path}.attributes[${key}]`, key),
      ...validateAttribute(`${path}.attributes[${key}]`, attribute),
    ]),
    ...eachEntry(capacity, (key) => validateAttributeName(`${path}.capacity[${key}]`, key)),
    ...invalidIf(
      count > MAX_PROPERTIES,
      path,
      count,
      `the total number of attributes and capacities must not exceed ${MAX_PROPERTIES}`,
    ),
  ];
}

function validateReach({ nodeName, nodeSelector, allNodes }: ResourceSliceSpec): FieldErrors {
  const chosen = [nodeName, nodeSelector, allNodes].filter(Boolean).length;
  const exactlyOne = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
  const terms = nodeSelector?.nodeSelectorTerms;
  return [
    ...wellFormed("spec.nodeName", nodeName, dnsSubdomainProblems),
    ...optional("spec.nodeSelector", nodeSelector, validateNodeSelector),
    ...invalidIf(
      nodeSelector !== undefined && terms?.length !== 1,
      "spec.nodeSelector.nodeSelectorTerms",
      terms,
      "must have exactly one node selector term",
    ),
    ...invalidIf(allNodes === false, "spec.allNodes", allNodes, "must be either unset or set to true"),
    ...(chosen === 0 ? [required("spec", exactlyOne)] : VALID),
    ...(chosen > 1 ? [invalid("spec", null, `${exactlyOne}, but multiple fields are set`)] : VALID),
  ];
}

function validate({ spec }: ResourceSlice, previous: ResourceSlice | undefined): FieldErrors {
  const { driver, pool, nodeName } = spec;
  const before = previous?.spec ?? spec;
  return [
    ...validateCsiDriverName("spec.driver", driver),
    ...validatePoolName("spec.pool.name", pool.name),
    ...positive("spec.pool.resourceSliceCount", pool.resourceSliceCount),
    ...nonNegative("spec.pool.generation", pool.generation),
    ...validateReach(spec),
    ...distinct(
      "spec.devices",
      spec.devices,
      { max: MAX_DEVICES, keyOf: ({ name }) => name, suffix: ".name" },
      validateDevice,
    ),
    ...unchanged("spec.driver", driver, before.driver),
    ...unchanged("spec.pool.name", pool.name, before.pool.name),
    ...unchanged("spec.nodeName", nodeName, before.nodeName),
  ];
}

export const resourceSlices: Resource = defineResource<ResourceSlice>({
  type: ResourceSlices,
  warnings: storedOnly("ResourceSlices", "allocates no devices"),
  prepare: withoutDisabledFields,
  isNewGeneration: specChanged,
  validate,
  deletion: { returnsObject: true },
  selectable: { "spec.nodeName": ({ spec }) => spec.nodeName ?? "", "spec.driver": ({ spec }) => spec.driver },
  columns: [
    nameColumn,
    { name: "Node", description: "The node that has the devices.", cell: ({ spec }) => spec.nodeName ?? "" },
    { name: "Driver", description: "The driver that published them.", cell: ({ spec }) => spec.driver },
    { name: "Pool", description: "The pool that they belong to.", cell: ({ spec }) => spec.pool.name },
    ageColumn,
  ],
});

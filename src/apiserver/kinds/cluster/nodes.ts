import { labelValueProblems, qualifiedNameProblems } from "../../../api/names.ts";
import { type Node, type NodeSpec, type NodeStatus, Nodes, type Taint } from "../../../api/types/core-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { validateQuantity } from "../limits/resource-names.ts";
import { cidrWarnings, isOnePerFamily, legacyCidr } from "../network/addresses.ts";
import {
  disallowedIf,
  duplicates,
  each,
  eachEntry,
  type FieldErrors,
  invalidIf,
  positive,
  requiredOneOf,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { TAINT_EFFECTS } from "../validation/node-selector.ts";
import { roundResources } from "../validation/resources.ts";
import { nodeColumns } from "./node-columns.ts";

/** `podCIDR` is the older spelling of the first of `podCIDRs`, and wins when they disagree. */
function withBothCidrFields(spec: NodeSpec): NodeSpec {
  const first = spec.podCIDRs?.[0];
  if (spec.podCIDR === first) return spec;
  return spec.podCIDR ? { ...spec, podCIDRs: [spec.podCIDR] } : { ...spec, podCIDR: first || undefined };
}

function withStatusDefaults(status: NodeStatus): NodeStatus {
  const capacity = roundResources(status.capacity);
  const allocatable = roundResources(status.allocatable) ?? capacity;
  return capacity === status.capacity && allocatable === status.allocatable
    ? status
    : { ...status, capacity, allocatable };
}

function withDefaults(node: Node): Node {
  const spec = withBothCidrFields(node.spec);
  const status = node.status && withStatusDefaults(node.status);
  return spec === node.spec && status === node.status ? node : { ...node, spec, status };
}

/** Dynamic kubelet configuration has been removed from Kubernetes, but its fields are still in the schema. */
function withoutDynamicConfig(node: Node): Node {
  if (!node.spec.configSource && !node.status?.config) return node;
  return { ...node, spec: { ...node.spec, configSource: undefined }, status: { ...node.status, config: undefined } };
}

function validateTaint(path: string, { key, value, effect }: Taint): FieldErrors {
  return [
    ...wellFormed(`${path}.key`, key, qualifiedNameProblems),
    ...wellFormed(`${path}.value`, value, labelValueProblems),
    ...requiredOneOf(`${path}.effect`, effect, TAINT_EFFECTS),
  ];
}

function validateSpec({ taints, podCIDRs = [] }: NodeSpec): FieldErrors {
  const oneEach = "may specify no more than one CIDR for each IP family";
  return [
    // Kubernetes reports taints under `metadata`, where they once lived.
    ...each("metadata.taints", taints, validateTaint),
    ...duplicates("metadata.taints", taints, ({ key, effect }) => `${key}:${effect}`),
    ...each("spec.podCIDRs", podCIDRs, legacyCidr),
    ...invalidIf(!isOnePerFamily(podCIDRs), "spec.podCIDRs", podCIDRs, oneEach),
  ];
}

function validateResources(path: string, resources: NodeStatus["capacity"]): FieldErrors {
  return eachEntry(resources, (name, amount) => validateQuantity(`${path}.${name}`, name, amount));
}

function validateStatus({ capacity, allocatable }: NodeStatus = {}): FieldErrors {
  return [...validateResources("status.capacity", capacity), ...validateResources("status.allocatable", allocatable)];
}

function validateChange({ spec, status }: Node, { spec: before }: Node): FieldErrors {
  const onlyOnce = (field: string): string => `node updates may not change ${field} except from "" to valid`;
  const changesCidrs = before.podCIDRs !== undefined && !deepEqual(spec.podCIDRs, before.podCIDRs);
  const changesProvider = before.providerID !== undefined && spec.providerID !== before.providerID;
  return [
    ...duplicates("status.addresses", status?.addresses, ({ type, address }) => `${type} ${address}`),
    ...disallowedIf(changesCidrs, "spec.podCIDRs", onlyOnce("podCIDR")),
    ...disallowedIf(changesProvider, "spec.providerID", onlyOnce("providerID")),
    ...disallowedIf(spec.externalID !== before.externalID, "spec.externalID", "may not be updated"),
  ];
}

function validateNode(node: Node, previous: Node | undefined): FieldErrors {
  return [
    ...(node.spec === previous?.spec ? VALID : validateSpec(node.spec)),
    ...validateStatus(node.status),
    ...(previous
      ? validateChange(node, previous)
      : positive("metadata.nodeSwapStatus.capacity", node.status?.nodeInfo?.swap?.capacity)),
  ];
}

export const nodes: Resource = defineResource<Node>({
  type: Nodes,
  defaults: withDefaults,
  prepare: withoutDynamicConfig,
  validate: validateNode,
  warnings: ({ spec }) => [
    ...(spec.externalID ? ["spec.externalID: this field is deprecated, and is unused by Kubernetes"] : []),
    ...(spec.podCIDRs ?? []).flatMap((cidr, index) => cidrWarnings(`spec.podCIDRs[${index}]`, cidr)),
  ],
  status: { keptOnCreate: true, prepare: withoutDynamicConfig, validate: validateNode },
  selectable: { "spec.unschedulable": ({ spec }) => String(spec.unschedulable ?? false) },
  columns: nodeColumns,
});

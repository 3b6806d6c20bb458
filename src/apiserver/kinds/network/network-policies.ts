import { invalid, required } from "../../../api/field-errors.ts";
import { containsCidr, parseCidr } from "../../../api/ip.ts";
import { formatSelector } from "../../../api/labels.ts";
import {
  type IPBlock,
  NetworkPolicies,
  type NetworkPolicy,
  type NetworkPolicyPeer,
  type NetworkPolicyPort,
  type NetworkPolicySpec,
} from "../../../api/types/networking-v1.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { specChanged } from "../../generation.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { NONE } from "../cells.ts";
import { validatePortNumberOrName } from "../services/validation.ts";
import { editEach, withDefaults, withFields } from "../validation/defaulting.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  oneOf,
  optional,
  portNumber,
  requiredIf,
  VALID,
} from "../validation/fields.ts";
import { validateLabelSelector } from "../validation/metadata.ts";
import { cidrWarnings, legacyCidr, PROTOCOLS } from "./addresses.ts";

type Rule = { readonly ports?: readonly NetworkPolicyPort[] };

const POLICY_TYPES = ["Ingress", "Egress"];

function defaultRule<T extends Rule>(rule: T): T {
  const ports = editEach(rule.ports, (port) => withDefaults(port, { protocol: "TCP" }));
  return ports === rule.ports ? rule : { ...rule, ports };
}

function defaultSpec(spec: NetworkPolicySpec): NetworkPolicySpec {
  return withFields(spec, {
    ingress: editEach(spec.ingress, defaultRule),
    egress: editEach(spec.egress, defaultRule),
    policyTypes: spec.policyTypes ?? (spec.egress ? POLICY_TYPES : ["Ingress"]),
  });
}

function validateEndPort(path: string, { port, endPort }: NetworkPolicyPort): FieldErrors {
  if (endPort === undefined) return VALID;
  if (typeof port !== "number") return [invalid(path, endPort, "may only be specified when `port` is a number")];
  return [
    ...invalidIf(endPort < port, path, port, "must be greater than or equal to `port`"),
    ...portNumber(path, endPort),
  ];
}

function validatePort(path: string, port: NetworkPolicyPort): FieldErrors {
  return [
    ...oneOf(`${path}.protocol`, port.protocol, PROTOCOLS),
    ...validatePortNumberOrName(`${path}.port`, port.port),
    ...validateEndPort(`${path}.endPort`, port),
  ];
}

function validateBlock(path: string, { cidr, except }: IPBlock): FieldErrors {
  if (!cidr) return [required(`${path}.cidr`)];
  const block = parseCidr(cidr);
  if (block === undefined) return legacyCidr(`${path}.cidr`, cidr);
  return each(`${path}.except`, except, (holePath, text) => {
    const hole = parseCidr(text);
    if (hole === undefined) return legacyCidr(holePath, text);
    const isInside = containsCidr(block, hole) && hole.prefixLength > block.prefixLength;
    return invalidIf(!isInside, holePath, text, "must be a strict subset of `cidr`");
  });
}

function validatePeer(path: string, { podSelector, namespaceSelector, ipBlock }: NetworkPolicyPeer): FieldErrors {
  const selects = Boolean(podSelector ?? namespaceSelector);
  return [
    ...validateLabelSelector(`${path}.podSelector`, podSelector),
    ...validateLabelSelector(`${path}.namespaceSelector`, namespaceSelector),
    ...optional(`${path}.ipBlock`, ipBlock, validateBlock),
    ...requiredIf(!selects && !ipBlock, path, "must specify a peer"),
    ...disallowedIf(selects && ipBlock !== undefined, path, "may not specify both ipBlock and another peer"),
  ];
}

/** The peers of both directions, each with its path. */
function peersOf({ ingress = [], egress = [] }: NetworkPolicySpec): { path: string; peer: NetworkPolicyPeer }[] {
  const located = (path: string, peers: readonly NetworkPolicyPeer[] = []): ReturnType<typeof peersOf> =>
    peers.map((peer, index) => ({ path: `${path}[${index}]`, peer }));
  return [
    ...ingress.flatMap(({ from }, index) => located(`spec.ingress[${index}].from`, from)),
    ...egress.flatMap(({ to }, index) => located(`spec.egress[${index}].to`, to)),
  ];
}

function validate({ spec }: NetworkPolicy): FieldErrors {
  const { policyTypes = [] } = spec;
  const validatePorts = (path: string, { ports }: Rule): FieldErrors => each(`${path}.ports`, ports, validatePort);
  return [
    ...validateLabelSelector("spec.podSelector", spec.podSelector),
    ...each("spec.ingress", spec.ingress, validatePorts),
    ...each("spec.egress", spec.egress, validatePorts),
    ...peersOf(spec).flatMap(({ path, peer }) => validatePeer(path, peer)),
    ...(policyTypes.length > POLICY_TYPES.length
      ? [invalid("spec.policyTypes", policyTypes, "may not specify more than two policyTypes")]
      : each("spec.policyTypes", policyTypes, (path, type) => oneOf(path, type, POLICY_TYPES))),
  ];
}

const NOT_ENFORCED = "Flotilla stores NetworkPolicies, but its nodes do not enforce them";

function warnings({ spec }: NetworkPolicy): string[] {
  return peersOf(spec).flatMap(({ path, peer: { ipBlock } }) => [
    ...cidrWarnings(`${path}.ipBlock.cidr`, ipBlock?.cidr ?? ""),
    ...(ipBlock?.except ?? []).flatMap((hole, index) => cidrWarnings(`${path}.ipBlock.except[${index}]`, hole)),
  ]);
}

export const networkPolicies: Resource = defineResource<NetworkPolicy>({
  type: NetworkPolicies,
  defaults: (policy) => withFields(policy, { spec: defaultSpec(policy.spec) }),
  isNewGeneration: specChanged,
  validate,
  warnings: (policy) => [...warnings(policy), NOT_ENFORCED],
  columns: [
    nameColumn,
    {
      name: "Pod-Selector",
      description: "The pods that it applies to.",
      cell: ({ spec }) => formatSelector(spec.podSelector) || NONE,
    },
    ageColumn,
  ],
});

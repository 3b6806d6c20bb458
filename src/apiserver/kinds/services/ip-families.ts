/** A Service's IP families. The cluster has IPv4 alone, so only a Service with no addresses to manage may have both. */
import { invalid } from "../../../api/field-errors.ts";
import { parseIp } from "../../../api/ip.ts";
import type { ServiceSpec } from "../../../api/types/core-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { isOnePerFamily, legacyIp } from "../network/addresses.ts";
import { duplicates, each, type FieldErrors, invalidIf, oneOf, requiredIf, VALID } from "../validation/fields.ts";
import { HEADLESS, needsClusterIp } from "./needs.ts";

const FAMILIES = ["IPv4", "IPv6"];
const POLICIES = ["PreferDualStack", "RequireDualStack", "SingleStack"];
const POLICY_PATH = "spec.ipFamilyPolicy";

function isUnmanaged({ clusterIP, selector }: ServiceSpec): boolean {
  return clusterIP === HEADLESS && selector === undefined;
}

function validatePrimary({ clusterIP, clusterIPs }: ServiceSpec): FieldErrors {
  if (clusterIP === undefined) {
    const detail = "must be empty when `clusterIP` is not specified";
    return invalidIf(clusterIPs !== undefined, "spec.clusterIPs", clusterIPs, detail);
  }
  if (clusterIPs === undefined) return requiredIf(true, "spec.clusterIPs");
  return invalidIf(clusterIPs[0] !== clusterIP, "spec.clusterIPs", clusterIPs, "first value must match `clusterIP`");
}

function validateClusterIps({ clusterIPs = [], ipFamilies = [] }: ServiceSpec): FieldErrors {
  const path = "spec.clusterIPs";
  const malformed = each(path, clusterIPs, (ipPath, ip, index) =>
    index === 0 && ip === HEADLESS
      ? invalidIf(clusterIPs.length > 1, path, clusterIPs, "'None' must be the first and only value")
      : legacyIp(ipPath, ip),
  );
  if (malformed.length > 0) return malformed;
  return [
    ...invalidIf(!isOnePerFamily(clusterIPs), path, clusterIPs, "may specify no more than one IP for each IP family"),
    ...each(path, clusterIPs, (ipPath, ip, index) => {
      const family = ipFamilies[index] ?? "";
      const isMismatch = ip !== HEADLESS && FAMILIES.includes(family) && parseIp(ip)?.family !== family;
      return invalidIf(isMismatch, ipPath, ip, `expected an ${family} value as indicated by \`ipFamilies[${index}]\``);
    }),
  ];
}

/** Whether the fields are well formed and agree with each other. */
export function validateIpFields(spec: ServiceSpec): FieldErrors {
  if (!needsClusterIp(spec)) return VALID;
  return [
    ...validatePrimary(spec),
    ...each("spec.ipFamilies", spec.ipFamilies, (path, family) => oneOf(path, family, FAMILIES)),
    ...duplicates("spec.ipFamilies", spec.ipFamilies, (family) => family),
    ...oneOf(POLICY_PATH, spec.ipFamilyPolicy, POLICIES),
    ...validateClusterIps(spec),
  ];
}

/** Also lets go of the second family when an update asks for a single stack and says no more. */
export function withFamilyPolicy(spec: ServiceSpec, previous: ServiceSpec | undefined): ServiceSpec {
  const ipFamilyPolicy =
    spec.ipFamilyPolicy ?? previous?.ipFamilyPolicy ?? (isUnmanaged(spec) ? "RequireDualStack" : "SingleStack");
  const narrows = ipFamilyPolicy === "SingleStack" && deepEqual(spec.ipFamilies, previous?.ipFamilies);
  return { ...spec, ipFamilyPolicy, ipFamilies: narrows ? spec.ipFamilies?.slice(0, 1) : spec.ipFamilies };
}

function validateAgainstPolicy(spec: ServiceSpec, previous: ServiceSpec | undefined): FieldErrors {
  const { ipFamilyPolicy: policy, clusterIPs = [], ipFamilies = [] } = spec;
  if (policy === "SingleStack") {
    const detail = "must be 'RequireDualStack' or 'PreferDualStack' when multiple IP families are specified";
    return invalidIf(clusterIPs.length === 2 || ipFamilies.length === 2, POLICY_PATH, policy, detail);
  }
  const releases = ipFamilies.length === 1 && previous?.ipFamilies?.length === 2;
  return invalidIf(releases, POLICY_PATH, policy, "must be 'SingleStack' to release the secondary IP family");
}

/** Whether this cluster can give the Service what it asks for. */
export function validateFamilyChoice(spec: ServiceSpec, previous: ServiceSpec | undefined): FieldErrors {
  const { ipFamilyPolicy: policy, clusterIPs, ipFamilies = [] } = spec;
  const conflicts = [
    ...validateAgainstPolicy(spec, previous),
    ...each("spec.clusterIPs", clusterIPs, (path, ip, index) => {
      const impliesIpv6 = index >= ipFamilies.length && parseIp(ip)?.family === "IPv6";
      return invalidIf(impliesIpv6, path, clusterIPs, "IPv6 is not configured on this cluster");
    }),
  ];
  if (conflicts.length > 0 || isUnmanaged(spec)) return conflicts;
  const singleStack = "this cluster is not configured for dual-stack services";
  return [
    ...invalidIf(policy === "RequireDualStack", POLICY_PATH, policy, singleStack),
    ...each("spec.ipFamilies", ipFamilies, (path, family) =>
      family === "IPv4" ? VALID : [invalid(path, family, "not configured on this cluster")],
    ),
  ];
}

export function withFamilies(spec: ServiceSpec): ServiceSpec {
  const { ipFamilies = ["IPv4"] } = spec;
  const hasBoth = isUnmanaged(spec) && spec.ipFamilyPolicy !== "SingleStack";
  return { ...spec, ipFamilies: hasBoth ? [...new Set([...ipFamilies, ...FAMILIES])] : ipFamilies };
}

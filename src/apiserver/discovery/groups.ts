import { apiVersionOf, type ResourceNames } from "../../api/resource-type.ts";
import { Scales } from "../../api/types/autoscaling-v1.ts";
import type { APIResource } from "../../api/types/meta-v1.ts";
import { subresourceOf, subresourceVerbs } from "../pipeline/dispatch.ts";
import { type Registry, verbsOf } from "../registry.ts";
import type { Resource } from "../resource.ts";
import { storageVersionHashOf } from "./storage-version.ts";

export type ServedVersion = {
  readonly version: string;
  readonly groupVersion: string;
  /** Undefined while the server that answers for this version cannot be reached. */
  readonly resources: readonly APIResource[] | undefined;
};

/** Its versions are in order of preference. */
export type ServedGroup = { readonly name: string; readonly versions: readonly ServedVersion[] };

export type SubresourceEntry = {
  readonly name: string;
  readonly verbs: readonly string[];
  /** The kind of its body, where that is not the resource's own. */
  readonly kind?: ResourceNames;
};

/** When a name is ambiguous, kubectl takes the first group that has it. So built-in groups come first, in this order. */
const GROUP_ORDER = [
  "",
  "apiregistration.k8s.io",
  "apps",
  "events.k8s.io",
  "authentication.k8s.io",
  "authorization.k8s.io",
  "autoscaling",
  "batch",
  "certificates.k8s.io",
  "networking.k8s.io",
  "policy",
  "rbac.authorization.k8s.io",
  "storage.k8s.io",
  "admissionregistration.k8s.io",
  "apiextensions.k8s.io",
  "scheduling.k8s.io",
  "coordination.k8s.io",
  "node.k8s.io",
  "discovery.k8s.io",
  "resource.k8s.io",
  "flowcontrol.apiserver.k8s.io",
];
const STABILITIES = ["", "beta", "alpha"];

function compareGroups(a: string, b: string): number {
  const rank = (group: string): number =>
    GROUP_ORDER.includes(group) ? GROUP_ORDER.indexOf(group) : GROUP_ORDER.length;
  return rank(a) - rank(b) || (a < b ? -1 : 1);
}

/** v2, v1, v2beta1, v1beta2, v1beta1, v1alpha1, then anything else by name. */
export function compareVersions(a: string, b: string): number {
  const parse = (version: string): { stability: number; major: number; minor: number } => {
    const [match, major, stability = "", minor] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
    const rank = match ? STABILITIES.indexOf(stability) : STABILITIES.length;
    return { stability: rank, major: Number(major ?? 0), minor: Number(minor ?? 0) };
  };
  const [left, right] = [parse(a), parse(b)];
  return left.stability - right.stability || right.major - left.major || right.minor - left.minor || (a < b ? -1 : 1);
}

export function subresourcesOf(resource: Resource): SubresourceEntry[] {
  return ["scale", "status", ...Object.keys(resource.subresources ?? {})].flatMap((name): SubresourceEntry[] => {
    const verbs = subresourceVerbs(resource, name);
    if (verbs === undefined) return [];
    const subresource = subresourceOf(resource, name);
    if (subresource?.type === "action") return [{ name, verbs, kind: subresource.body }];
    if (subresource?.type === "connect") return [{ name, verbs, kind: { ...resource.type, kind: subresource.kind } }];
    return [{ name, verbs, kind: name === "scale" ? Scales : undefined }];
  });
}

function entriesOf(resource: Resource): APIResource[] {
  const { plural, kind, namespaced, apiVersion, shortNames, categories } = resource.type;
  const main = {
    name: plural,
    singularName: resource.singular ?? kind.toLowerCase(),
    namespaced,
    kind,
    verbs: verbsOf(resource),
    shortNames: shortNames?.length ? shortNames : undefined,
    categories: categories?.length ? categories : undefined,
    storageVersionHash: storageVersionHashOf(resource),
  };
  const others = subresourcesOf(resource).map(({ name, verbs, kind: body = resource.type }) => {
    const origin =
      apiVersionOf(body.group, body.version) === apiVersion ? {} : { group: body.group, version: body.version };
    return { name: `${plural}/${name}`, singularName: "", namespaced, ...origin, kind: body.kind, verbs };
  });
  return [main, ...others];
}

/** Everything that the server serves or forwards, in the order in which discovery lists it. */
export function servedGroups(registry: Registry): ServedGroup[] {
  const groups = new Map<string, Map<string, readonly APIResource[] | undefined>>();
  const versionsOf = (group: string): Map<string, readonly APIResource[] | undefined> => {
    const versions = groups.get(group) ?? new Map();
    groups.set(group, versions);
    return versions;
  };
  for (const resource of registry.all()) {
    const { group, version } = resource.type;
    const entries = [...(versionsOf(group).get(version) ?? []), ...entriesOf(resource)];
    versionsOf(group).set(
      version,
      entries.sort((a, b) => (a.name < b.name ? -1 : 1)),
    );
  }
  for (const { group, version, resources } of registry.delegates()) versionsOf(group).set(version, resources);

  return [...groups.keys()].sort(compareGroups).map((name) => ({
    name,
    versions: [...versionsOf(name)]
      .sort(([a], [b]) => compareVersions(a, b))
      .map(([version, resources]) => ({ version, groupVersion: apiVersionOf(name, version), resources })),
  }));
}

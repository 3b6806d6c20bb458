import type { KubeObject } from "../api/object.ts";
import { groupVersionPath } from "../api/request.ts";
import { type ResourceType, resourceType, splitApiVersion } from "../api/resource-type.ts";
import { isList, isRecord, type JsonRecord, valueAt } from "../api/values.ts";
import { messageOf } from "../environment/errors.ts";
import type { Client } from "./client.ts";

export type DiscoveredResource = {
  readonly type: ResourceType<KubeObject>;
  readonly singular: string;
  readonly verbs: readonly string[];
  readonly subresources: readonly string[];
};

export type Discovery = {
  /** Every served version, each group's preferred version first. */
  readonly resources: readonly DiscoveredResource[];
  /** The group versions that are registered but did not answer, with the reason. */
  readonly failures: ReadonlyMap<string, string>;
};

function recordsAt(value: unknown, field: string): JsonRecord[] {
  const list = valueAt(value, [field]);
  return isList(list) ? list.filter(isRecord) : [];
}

function strings(value: unknown): string[] {
  return isList(value) ? value.map(String) : [];
}

/** The resources of one group version, such as `apps/v1`. Rejects with NotFound if it is not served. */
export async function discoverVersion(client: Client, apiVersion: string): Promise<DiscoveredResource[]> {
  const { group, version } = splitApiVersion(apiVersion);
  const path = groupVersionPath({ group: encodeURIComponent(group), version: encodeURIComponent(version) });
  const entries = recordsAt(await client.getJson(path), "resources");
  const names = entries.map((entry) => String(entry.name));
  return entries
    .filter((entry) => !String(entry.name).includes("/"))
    .map((entry) => {
      const plural = String(entry.name);
      const kind = String(entry.kind);
      const aliases = { shortNames: strings(entry.shortNames), categories: strings(entry.categories) };
      const namespaced = entry.namespaced === true;
      return {
        type: resourceType<KubeObject>({ group, version, kind, plural, namespaced, ...aliases }),
        singular: String(entry.singularName || kind.toLowerCase()),
        verbs: strings(entry.verbs),
        subresources: names
          .filter((name) => name.startsWith(`${plural}/`))
          .map((name) => name.slice(plural.length + 1)),
      };
    });
}

export async function discover(client: Client): Promise<Discovery> {
  const groups = recordsAt(await client.getJson("/apis"), "groups");
  const apiVersions = groups.flatMap((group) => recordsAt(group, "versions").map((each) => String(each.groupVersion)));
  const failures = new Map<string, string>();
  const lists = await Promise.all(
    ["v1", ...apiVersions].map((apiVersion) =>
      discoverVersion(client, apiVersion).catch((error: unknown) => {
        failures.set(apiVersion, messageOf(error));
        return [];
      }),
    ),
  );
  return { resources: lists.flat(), failures };
}

/** Each resource once, at the best version that serves it. */
export function preferredVersions(resources: readonly DiscoveredResource[]): DiscoveredResource[] {
  const chosen = new Map<string, DiscoveredResource>();
  for (const resource of resources) {
    const name = `${resource.type.group}/${resource.type.plural}`;
    if (!chosen.has(name)) chosen.set(name, resource);
  }
  return [...chosen.values()];
}

/** Finds what a user typed: `deploy`, `Deployment`, `deployments.apps` or `deployments.v1.apps`. */
export function resourceNamed(resources: readonly DiscoveredResource[], typed: string): DiscoveredResource | undefined {
  const [name = "", ...qualifiers] = typed.toLowerCase().split(".");
  const qualifier = qualifiers.join(".");
  return resources.find(({ type, singular }) => {
    const names = [type.plural, singular, type.kind.toLowerCase(), ...(type.shortNames ?? [])];
    return names.includes(name) && ["", type.group, `${type.version}.${type.group}`].includes(qualifier);
  });
}

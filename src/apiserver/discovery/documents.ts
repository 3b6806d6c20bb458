import type { APIResource } from "../../api/types/meta-v1.ts";
import type { JsonRecord } from "../../api/values.ts";
import type { ServedGroup, ServedVersion } from "./groups.ts";

export function groupSummary({ name, versions }: ServedGroup): JsonRecord {
  const names = versions.map(({ groupVersion, version }) => ({ groupVersion, version }));
  return { name, versions: names, preferredVersion: names[0] };
}

export function resourceList(group: string, { groupVersion, resources }: ServedVersion): JsonRecord {
  return { kind: "APIResourceList", apiVersion: group === "" ? undefined : "v1", groupVersion, resources };
}

/** An empty group and version stand for those of the list that holds the entry. */
function responseKindOf({ group = "", version = "", kind }: APIResource): JsonRecord {
  return { group, version, kind };
}

function aggregatedResources(entries: readonly APIResource[]): JsonRecord[] {
  const mains = entries.filter(({ name }) => !name.includes("/"));
  return mains.map((main) => {
    const subresources = entries
      .filter(({ name }) => name.startsWith(`${main.name}/`))
      .map((entry) => ({
        subresource: entry.name.slice(main.name.length + 1),
        responseKind: responseKindOf(entry),
        verbs: entry.verbs,
      }));
    return {
      resource: main.name,
      responseKind: responseKindOf(main),
      scope: main.namespaced ? "Namespaced" : "Cluster",
      singularResource: main.singularName,
      verbs: main.verbs,
      shortNames: main.shortNames,
      categories: main.categories,
      subresources: subresources.length > 0 ? subresources : undefined,
    };
  });
}

/** Every group with its resources in one document, which saves a client a request per version. */
export function aggregatedDiscovery(groups: readonly ServedGroup[]): JsonRecord {
  const items = groups.map(({ name, versions }) => ({
    metadata: { name: name || undefined },
    versions: versions.map(({ version, resources }) => ({
      version,
      resources: resources && aggregatedResources(resources),
      freshness: resources ? "Current" : "Stale",
    })),
  }));
  return { kind: "APIGroupDiscoveryList", apiVersion: "apidiscovery.k8s.io/v2", metadata: {}, items };
}

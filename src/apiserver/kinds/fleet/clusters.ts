import { invalid } from "../../../api/field-errors.ts";
import { type Cluster, type ClusterSpec, Clusters, type SecretLocation } from "../../../api/fleet/cluster.ts";
import { dnsLabelProblems, labelValueProblems, qualifiedNameProblems } from "../../../api/names.ts";
import { formatTime } from "../../../api/time.ts";
import type { Taint } from "../../../api/types/core-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { findCondition } from "../../../rules/conditions.ts";
import { ageColumn, type Column, nameColumn } from "../../columns.ts";
import type { WriteContext } from "../../context.ts";
import { specChanged } from "../../generation.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { listOr, NONE } from "../cells.ts";
import { editEach, withFields } from "../validation/defaulting.ts";
import {
  duplicates,
  each,
  type FieldErrors,
  optional,
  present,
  requiredName,
  requiredOneOf,
  unchanged,
  VALID,
  wellFormed,
} from "../validation/fields.ts";
import { unusedFields } from "./common.ts";
import { clusterProxy } from "./proxy.ts";
import { clusterSchema } from "./schemas/cluster.ts";

/** Leaves room for the prefix of the namespace that holds the cluster's Works. */
const LONGEST_NAME = 48;
const NO_PULL = "Flotilla's hub serves only Push clusters. Add the member with `flotilla join` or `karmadactl join`";

export function clusterNameProblems(name: string): string[] {
  return name.length > LONGEST_NAME ? [`must be no more than ${LONGEST_NAME} characters`] : dnsLabelProblems(name);
}

function zonesOf({ zone, zones }: ClusterSpec, previous: ClusterSpec | undefined): readonly string[] | undefined {
  if (!zone || zones?.includes(zone)) return zones;
  // A manifest that uses the old field is patched onto the zones that its last value became.
  return zones === undefined || deepEqual(zones, previous?.zones) ? [zone] : [...zones, zone];
}

/** Tolerations count from `timeAdded`, so writing the same taint again must not start their time afresh. */
function withTimeAdded(taint: Taint, previous: ClusterSpec | undefined, nowMs: number): Taint {
  if (taint.effect !== "NoExecute" || taint.timeAdded) return taint;
  const same = previous?.taints?.find(({ key, effect }) => key === taint.key && effect === taint.effect);
  return { ...taint, timeAdded: same?.timeAdded ?? formatTime(nowMs) };
}

function prepare(cluster: Cluster, previous: Cluster | undefined, { server }: WriteContext): Cluster {
  const spec = withFields(cluster.spec, {
    zone: undefined,
    zones: zonesOf(cluster.spec, previous?.spec),
    taints: editEach(cluster.spec.taints, (taint) => withTimeAdded(taint, previous?.spec, server.clock.nowMs())),
  });
  return withFields(cluster, { spec });
}

export function validateTaints(path: string, taints: readonly Taint[] | undefined): FieldErrors {
  return [
    ...each(path, taints, (taintPath, { key, value, effect }) => [
      ...requiredName(`${taintPath}.key`, key, qualifiedNameProblems),
      ...wellFormed(`${taintPath}.value`, value, labelValueProblems),
      ...requiredOneOf(`${taintPath}.effect`, effect, ["NoSchedule", "NoExecute"]),
    ]),
    ...duplicates(path, taints, ({ key, effect }) => `${key}:${effect}`),
  ];
}

function urlProblems(schemes: readonly string[]): (text: string) => string[] {
  return (text) => {
    const url = URL.canParse(text) ? new URL(text) : undefined;
    if (url === undefined || !schemes.includes(url.protocol.slice(0, -1))) {
      return [`must be a URL whose scheme is one of ${schemes.join(", ")}`];
    }
    return url.search || url.hash ? ["may not have a query or a fragment"] : [];
  };
}

function validateSecretLocation(path: string, { namespace, name }: SecretLocation): FieldErrors {
  return [...present(`${path}.namespace`, namespace), ...present(`${path}.name`, name)];
}

function validate({ spec }: Cluster, previous: Cluster | undefined): FieldErrors {
  return [
    ...(spec.syncMode === "Pull"
      ? [invalid("spec.syncMode", spec.syncMode, NO_PULL)]
      : requiredOneOf("spec.syncMode", spec.syncMode, ["Push"])),
    ...wellFormed("spec.apiEndpoint", spec.apiEndpoint, urlProblems(["https", "http"])),
    ...wellFormed("spec.proxyURL", spec.proxyURL, urlProblems(["https", "http", "socks5"])),
    ...optional("spec.secretRef", spec.secretRef, validateSecretLocation),
    ...optional("spec.impersonatorSecretRef", spec.impersonatorSecretRef, validateSecretLocation),
    ...wellFormed("spec.provider", spec.provider, labelValueProblems),
    ...wellFormed("spec.region", spec.region, labelValueProblems),
    ...each("spec.zones", spec.zones, (path, zone) => wellFormed(path, zone, labelValueProblems)),
    ...validateTaints("spec.taints", spec.taints),
    ...(previous?.spec.id ? unchanged("spec.id", spec.id, previous.spec.id) : VALID),
  ];
}

function wide(name: string, description: string, read: (spec: ClusterSpec) => string | undefined): Column<Cluster> {
  return { name, description, priority: 1, cell: ({ spec }) => read(spec) ?? "" };
}

export function clusters(): Resource {
  return defineResource<Cluster>({
    type: Clusters,
    schema: clusterSchema(),
    nameProblems: clusterNameProblems,
    isNewGeneration: specChanged,
    prepare,
    validate,
    warnings: ({ spec }) =>
      unusedFields({
        "spec.proxyURL": spec.proxyURL,
        "spec.proxyHeader": spec.proxyHeader,
        "spec.resourceModels": spec.resourceModels,
      }),
    status: {},
    subresources: { proxy: clusterProxy },
    columns: [
      nameColumn,
      {
        name: "Version",
        description: "Its Kubernetes version.",
        cell: ({ status }) => status?.kubernetesVersion ?? "",
      },
      { name: "Mode", description: "How Works reach it.", cell: ({ spec }) => spec.syncMode },
      {
        name: "Ready",
        description: "Whether it answers the hub.",
        cell: ({ status }) => findCondition(status?.conditions, "Ready")?.status ?? "Unknown",
      },
      ageColumn,
      wide("Zones", "The zones that it spans.", ({ zones }) => listOr(zones, NONE)),
      wide("Region", "The region that it is in.", ({ region }) => region ?? NONE),
      wide("Provider", "Who hosts it.", ({ provider }) => provider ?? NONE),
      wide("API-Endpoint", "The URL of its API server.", ({ apiEndpoint }) => apiEndpoint),
      wide("Proxy-URL", "The proxy that it names.", ({ proxyURL }) => proxyURL),
    ],
  });
}

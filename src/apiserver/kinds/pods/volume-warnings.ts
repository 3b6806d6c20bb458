import type { ProjectedVolumeSource, Volume, VolumeProjection } from "../../../api/types/core-v1.ts";
import { own } from "../../../api/values.ts";
import { withCache } from "../../../environment/bounded-map.ts";
import { fractionalBytes } from "./container-warnings.ts";
import { sourcesOf } from "./volume-defaults.ts";

type File = { readonly path: string; readonly source?: string };

/** Every pair is compared, so the files of one volume beyond this many are not. */
const MAX_FILES_COMPARED = 100;

export const OLD_VOLUMES: Readonly<Record<string, string>> = {
  photonPersistentDisk: "deprecated in v1.11, non-functional in v1.16+",
  gitRepo: "deprecated in v1.11, and disabled by default in v1.33+",
  scaleIO: "deprecated in v1.16, non-functional in v1.22+",
  flocker: "deprecated in v1.22, non-functional in v1.25+",
  storageos: "deprecated in v1.22, non-functional in v1.25+",
  quobyte: "deprecated in v1.22, non-functional in v1.25+",
  glusterfs: "deprecated in v1.25, non-functional in v1.26+",
  cephfs: "deprecated in v1.28, non-functional in v1.31+",
  rbd: "deprecated in v1.28, non-functional in v1.31+",
};

export function volumeWarnings(path: string, volume: Volume): string[] {
  const { name, configMap, secret, downwardAPI, projected, ephemeral } = volume;
  const storage = ephemeral?.volumeClaimTemplate?.spec.resources?.requests?.storage;
  const sources = projected?.sources ?? [];
  return [
    ...sourcesOf(volume).flatMap((source) => {
      const fate = own(OLD_VOLUMES, source);
      return fate ? [`${path}.${source === "storageos" ? "storageOS" : source}: ${fate}`] : [];
    }),
    ...fractionalBytes(`${path}.ephemeral.volumeClaimTemplate.spec.resources.requests[storage]`, storage),
    ...overlaps(`volume "${name}" (ConfigMap "${configMap?.name}")`, configMap?.items),
    ...overlaps(`volume "${name}" (Secret "${secret?.secretName}")`, secret?.items),
    ...overlaps(`volume "${name}" (DownwardAPI)`, downwardAPI?.items),
    ...overlaps(`volume "${name}" (Projected)`, projected && projectedFiles(projected)),
    ...(sources.some((source) => Object.keys(source).length === 0)
      ? [`volume "${name}" (Projected) has no sources provided`]
      : []),
  ];
}

/** Nearly every pod shares the source that carries its service account's token. */
const projectedFiles = withCache(4, ({ sources }: ProjectedVolumeSource) => (sources ?? []).flatMap(filesOf));

function filesOf({ configMap, secret, downwardAPI, serviceAccountToken }: VolumeProjection): File[] {
  const from = (source: string, items: readonly File[] = []): File[] => items.map(({ path }) => ({ path, source }));
  if (configMap) return from(`ConfigMap "${configMap.name}"`, configMap.items);
  if (secret) return from(`Secret "${secret.name}"`, secret.items);
  return serviceAccountToken
    ? from("ServiceAccountToken", [serviceAccountToken])
    : from("DownwardAPI", downwardAPI?.items);
}

/** One file overwrites another, or is where another needs a directory. */
function overlaps(volume: string, files: readonly File[] | undefined): string[] {
  if (files === undefined || files.length < 2) return [];
  const shown = ({ path, source }: File): string => (source ? `"${path}" (${source})` : `"${path}"`);
  const compared = files.slice(0, MAX_FILES_COMPARED);
  const warnings: string[] = [];
  for (const [index, file] of compared.entries()) {
    for (const earlier of compared.slice(0, index)) {
      if (!holds(earlier, file) && !holds(file, earlier)) continue;
      warnings.push(`${volume}: overlapping paths: ${shown(file)} with ${shown(earlier)}`);
    }
  }
  return warnings;
}

function holds(outer: File, inner: File): boolean {
  return inner.path.startsWith(outer.path) && (inner.path[outer.path.length] ?? "/") === "/";
}

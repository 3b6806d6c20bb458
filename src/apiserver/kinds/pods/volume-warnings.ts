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
  const storage = volume.ephemeral?.volumeClaimTemplate?.spec.resources?.requests?.storage;
  return [
    ...sourcesOf(volume).flatMap((source) => {
      const fate = own(OLD_VOLUMES, source);
      return fate ? [`${path}.${source === "storageos" ? "storageOS" : source}: ${fate}`] : [];
    }),
    ...fractionalBytes(`${path}.ephemeral.volumeClaimTemplate.spec.resources.requests[storage]`, storage),
    ...fileWarnings(volume).map((warning) => `volume "${volume.name}" ${warning}`),
  ];
}

function fileWarnings({ configMap, secret, downwardAPI, projected }: Volume): readonly string[] {
  if (configMap) return overlaps(`(ConfigMap "${configMap.name}")`, configMap.items);
  if (secret) return overlaps(`(Secret "${secret.secretName}")`, secret.items);
  if (downwardAPI) return overlaps("(DownwardAPI)", downwardAPI.items);
  return projected ? projectedWarnings(projected) : [];
}

/** Nearly every pod shares the source that carries its service account's token. */
const projectedWarnings = withCache(4, ({ sources }: ProjectedVolumeSource): readonly string[] => {
  const hasEmptySource = sources?.some((source) => Object.keys(source).length === 0);
  return [
    ...overlaps("(Projected)", sources?.flatMap(filesOf)),
    ...(hasEmptySource ? ["(Projected) has no sources provided"] : []),
  ];
});

function filesOf({ configMap, secret, downwardAPI, serviceAccountToken }: VolumeProjection): File[] {
  const from = (source: string, items: readonly File[] = []): File[] => items.map(({ path }) => ({ path, source }));
  if (configMap) return from(`ConfigMap "${configMap.name}"`, configMap.items);
  if (secret) return from(`Secret "${secret.name}"`, secret.items);
  return serviceAccountToken
    ? from("ServiceAccountToken", [serviceAccountToken])
    : from("DownwardAPI", downwardAPI?.items);
}

/** One file overwrites another, or is where another needs a directory. */
function overlaps(label: string, files: readonly File[] | undefined): string[] {
  if (files === undefined || files.length < 2) return [];
  const shown = ({ path, source }: File): string => (source ? `"${path}" (${source})` : `"${path}"`);
  const compared = files.slice(0, MAX_FILES_COMPARED);
  const warnings: string[] = [];
  for (const [index, file] of compared.entries()) {
    for (const earlier of compared.slice(0, index)) {
      if (!holds(earlier, file) && !holds(file, earlier)) continue;
      warnings.push(`${label}: overlapping paths: ${shown(file)} with ${shown(earlier)}`);
    }
  }
  return warnings;
}

function holds(outer: File, inner: File): boolean {
  return inner.path.startsWith(outer.path) && (inner.path[outer.path.length] ?? "/") === "/";
}

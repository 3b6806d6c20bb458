import { normalize } from "node:path";
import {
  type ConfigMapProjection,
  ConfigMaps,
  type DownwardAPIVolumeFile,
  type Pod,
  Secrets,
  type ServiceAccountTokenProjection,
  type Volume,
  type VolumeProjection,
} from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { fieldValue, resourceValue, type Self } from "../config/downward.ts";
import type { ReferenceReader } from "../sources/references.ts";
import type { Files, ProjectedFile } from "./atomic-writer.ts";

/** A volume whose files come from the API. ConfigMap, Secret and downward API volumes have one source each. */
export type Projection = { readonly sources: readonly VolumeProjection[]; readonly defaultMode: number };

export type ProjectionInputs = {
  readonly self: Self;
  readonly references: ReferenceReader;
  tokenFile(source: ServiceAccountTokenProjection, mode: number): Promise<ProjectedFile>;
};

type Entry = [path: string, file: ProjectedFile];

const DEFAULT_MODE = 0o644;
/** The volume that admission adds to every pod. Its ConfigMap is the cluster's business, not the pod author's. */
const API_ACCESS_PREFIX = "kube-api-access-";

export function projectionOf({ configMap, secret, downwardAPI, projected }: Volume): Projection | undefined {
  const defaultMode = (configMap ?? secret ?? downwardAPI ?? projected)?.defaultMode ?? DEFAULT_MODE;
  if (configMap) return { sources: [{ configMap }], defaultMode };
  if (secret) return { sources: [{ secret: { ...secret, name: secret.secretName } }], defaultMode };
  if (downwardAPI) return { sources: [{ downwardAPI }], defaultMode };
  return projected && { sources: projected.sources ?? [], defaultMode };
}

/** Where two sources name one path, the later wins. */
export async function filesOf({ sources, defaultMode }: Projection, inputs: ProjectionInputs): Promise<Files> {
  const entriesOf = async (source: VolumeProjection): Promise<Entry[]> => {
    const { downwardAPI, serviceAccountToken: token } = source;
    if (downwardAPI) return (downwardAPI.items ?? []).map((item) => downwardEntry(item, defaultMode, inputs.self));
    if (token) return [[token.path, await inputs.tokenFile(token, defaultMode)]];
    if (source.clusterTrustBundle || source.podCertificate) {
      throw new Error("clusterTrustBundle and podCertificate projections are not supported");
    }
    return referencedEntries(source, defaultMode, inputs.references);
  };
  const entries = (await Promise.all(sources.map(entriesOf))).flat();
  return new Map(entries.map(([path, file]) => [normalize(path), file]));
}

function downwardEntry(item: DownwardAPIVolumeFile, defaultMode: number, self: Self): Entry {
  const { path, fieldRef, resourceFieldRef, mode = defaultMode } = item;
  const text = resourceFieldRef ? resourceValue(resourceFieldRef, self) : fieldValue(fieldRef?.fieldPath ?? "", self);
  return [path, { content: Buffer.from(text), mode }];
}

async function referencedEntries(
  source: VolumeProjection,
  defaultMode: number,
  from: ReferenceReader,
): Promise<Entry[]> {
  const reference: ConfigMapProjection | undefined = source.configMap ?? source.secret;
  if (reference === undefined) return [];
  const { name = "", optional, items } = reference;
  const kind = source.secret ? "secret" : "configmap";
  const data = await (source.secret ? secretData(name, from) : configMapData(name, from));
  if (data === undefined && !optional) throw new Error(`${kind} "${name}" not found`);
  const chosen = items?.length ? items : [...(data?.keys() ?? [])].map((key) => ({ key, path: key, mode: undefined }));
  return chosen.flatMap(({ key, path, mode = defaultMode }): Entry[] => {
    const content = data?.get(key);
    if (content) return [[path, { content, mode }]];
    if (optional) return [];
    throw new Error(`${kind} references non-existent ${source.secret ? "secret" : "config"} key: ${key}`);
  });
}

function decoded(data: Readonly<Record<string, string>> | undefined, encoding: BufferEncoding): [string, Buffer][] {
  return Object.entries(data ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]);
}

async function secretData(name: string, from: ReferenceReader): Promise<Map<string, Buffer> | undefined> {
  const secret = await from.get(Secrets, name);
  return secret && new Map(decoded(secret.data, "base64"));
}

async function configMapData(name: string, from: ReferenceReader): Promise<Map<string, Buffer> | undefined> {
  const configMap = await from.get(ConfigMaps, name);
  return configMap && new Map([...decoded(configMap.data, "utf8"), ...decoded(configMap.binaryData, "base64")]);
}

/** A volume that no container mounts is never set up, so it holds nothing back. */
export function mountedVolumesOf({ spec }: Pod): Volume[] {
  const containers = [...(spec.initContainers ?? []), ...spec.containers, ...(spec.ephemeralContainers ?? [])];
  const used = containers.flatMap(({ volumeMounts = [], volumeDevices = [] }) => [...volumeMounts, ...volumeDevices]);
  return spec.volumes?.filter((volume) => used.some(({ name }) => name === volume.name)) ?? [];
}

export function setUpFailure({ name }: Volume, cause: unknown): Error {
  return new Error(`MountVolume.SetUp failed for volume "${name}" : ${messageOf(cause)}`, { cause });
}

/** Where no files are written, a pod is still held back by a ConfigMap, Secret or key that is missing. */
export async function checkVolumeReferences(pod: Pod, references: ReferenceReader): Promise<void> {
  for (const volume of mountedVolumesOf(pod)) {
    if (volume.name.startsWith(API_ACCESS_PREFIX)) continue;
    try {
      for (const source of projectionOf(volume)?.sources ?? [])
        await referencedEntries(source, DEFAULT_MODE, references);
    } catch (error) {
      throw setUpFailure(volume, error);
    }
  }
}

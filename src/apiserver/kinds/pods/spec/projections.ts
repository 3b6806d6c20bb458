/** Volumes whose files the node writes from API objects. */
import { invalid, required } from "../../../../api/field-errors.ts";
import type {
  ConfigMapProjection,
  ConfigMapVolumeSource,
  DownwardAPIVolumeFile,
  DownwardAPIVolumeSource,
  KeyToPath,
  ProjectedVolumeSource,
  SecretVolumeSource,
  ServiceAccountTokenProjection,
  VolumeProjection,
} from "../../../../api/types/core-v1.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  isRepeat,
  optional,
  present,
} from "../../validation/fields.ts";
import { FIELDS_FOR_FILES, validateFieldRef, validateResourceFieldRef } from "./downward.ts";
import { fileMode, projectedPath } from "./paths.ts";

const MIN_TOKEN_SECONDS = 600;
const MAX_TOKEN_SECONDS = 2 ** 32;

export function validateSecretVolume(path: string, source: SecretVolumeSource): FieldErrors {
  return [
    ...present(`${path}.secretName`, source.secretName),
    ...fileMode(`${path}.defaultMode`, source.defaultMode),
    ...each(`${path}.items`, source.items, validateKeyToPath),
  ];
}

export function validateConfigMapVolume(path: string, source: ConfigMapVolumeSource): FieldErrors {
  return [...validateKeyProjection(path, source), ...fileMode(`${path}.defaultMode`, source.defaultMode)];
}

function validateKeyProjection(path: string, { name, items }: ConfigMapProjection): FieldErrors {
  return [...present(`${path}.name`, name), ...each(`${path}.items`, items, validateKeyToPath)];
}

function validateKeyToPath(path: string, item: KeyToPath): FieldErrors {
  return [...present(`${path}.key`, item.key), ...validateFile(path, item)];
}

function validateFile(path: string, file: Pick<KeyToPath, "path" | "mode">): FieldErrors {
  return [
    ...present(`${path}.path`, file.path),
    ...projectedPath(`${path}.path`, file.path),
    ...fileMode(`${path}.mode`, file.mode),
  ];
}

export function validateDownwardVolume(
  path: string,
  { defaultMode, items = [] }: DownwardAPIVolumeSource,
): FieldErrors {
  return [
    ...fileMode(`${path}.defaultMode`, defaultMode),
    ...items.flatMap((file) => validateDownwardFile(path, file)),
  ];
}

function validateDownwardFile(path: string, file: DownwardAPIVolumeFile): FieldErrors {
  return [...validateFile(path, file), ...validateDownwardContent(path, file)];
}

function validateDownwardContent(path: string, { fieldRef, resourceFieldRef }: DownwardAPIVolumeFile): FieldErrors {
  if (fieldRef) {
    return [
      ...validateFieldRef(`${path}.fieldRef`, fieldRef, FIELDS_FOR_FILES),
      ...invalidIf(
        resourceFieldRef !== undefined,
        path,
        "resource",
        "fieldRef and resourceFieldRef can not be specified simultaneously",
      ),
    ];
  }
  if (!resourceFieldRef) return [required(path, "one of fieldRef and resourceFieldRef is required")];
  if (!resourceFieldRef.containerName) return [required(`${path}.resourceFieldRef.containerName`)];
  return validateResourceFieldRef(`${path}.resourceFieldRef`, resourceFieldRef);
}

export function validateProjectedVolume(path: string, { defaultMode, sources }: ProjectedVolumeSource): FieldErrors {
  const written = new Set<string>();
  return [
    ...fileMode(`${path}.defaultMode`, defaultMode),
    ...each(`${path}.sources`, sources, (sourcePath, source) => [
      ...validateProjection(sourcePath, source),
      ...(source.serviceAccountToken ? validateFile(path, source.serviceAccountToken) : []),
      ...filesOf(source)
        .filter((file) => file !== "" && isRepeat(written, file))
        .map((file) => invalid(path, file, "conflicting duplicate paths")),
    ]),
  ];
}

function filesOf({ secret, configMap, downwardAPI }: VolumeProjection): string[] {
  return [secret, configMap, downwardAPI].flatMap((source) => source?.items?.map((item) => item.path) ?? []);
}

function validateProjection(path: string, projection: VolumeProjection): FieldErrors {
  return [
    ...optional(`${path}.secret`, projection.secret, validateKeyProjection),
    ...optional(`${path}.configMap`, projection.configMap, validateKeyProjection),
    ...optional(`${path}.downwardAPI`, projection.downwardAPI, validateDownwardVolume),
    ...optional(`${path}.serviceAccountToken`, projection.serviceAccountToken, validateToken),
    ...disallowedIf(
      Object.values(projection).filter(Boolean).length > 1,
      path,
      "may not specify more than 1 volume type per source",
    ),
  ];
}

function validateToken(path: string, token: ServiceAccountTokenProjection): FieldErrors {
  const seconds = token.expirationSeconds ?? MIN_TOKEN_SECONDS;
  return [
    ...invalidIf(
      seconds < MIN_TOKEN_SECONDS,
      `${path}.expirationSeconds`,
      seconds,
      "may not specify a duration less than 10 minutes",
    ),
    ...invalidIf(
      seconds > MAX_TOKEN_SECONDS,
      `${path}.expirationSeconds`,
      seconds,
      "may not specify a duration larger than 2^32 seconds",
    ),
  ];
}

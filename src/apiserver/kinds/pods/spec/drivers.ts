/** Volume sources that name storage outside the cluster. A PersistentVolume can hold most of them too. */
import { required } from "../../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../../../api/names.ts";
import type {
  AWSElasticBlockStoreVolumeSource,
  AzureDiskVolumeSource,
  CinderVolumeSource,
  CSIVolumeSource,
  FCVolumeSource,
  FlexVolumeSource,
  FlockerVolumeSource,
  GCEPersistentDiskVolumeSource,
  GitRepoVolumeSource,
  HostPathVolumeSource,
  ISCSIVolumeSource,
  LocalObjectReference,
  NFSVolumeSource,
  QuobyteVolumeSource,
  StorageOSVolumeSource,
} from "../../../../api/types/core-v1.ts";
import {
  eachEntry,
  type FieldErrors,
  inRange,
  invalidIf,
  oneOf,
  optional,
  present,
  requiredIf,
  requiredName,
  VALID,
  type Validator,
  wellFormed,
} from "../../validation/fields.ts";
import { atMostBytes } from "../../validation/metadata.ts";
import { descendingPath, noBacksteps } from "./paths.ts";

const HOST_PATH_TYPES = [
  "",
  "BlockDevice",
  "CharDevice",
  "Directory",
  "DirectoryOrCreate",
  "File",
  "FileOrCreate",
  "Socket",
];
const ISCSI_NAME = /^(iqn\.\d{4}-\d{2}\.[a-zA-Z0-9.-]+:[^,;*&$|\s]+|eui.[a-zA-Z0-9]{16}|naa.[a-zA-Z0-9]{32})$/;
const RESERVED_OPTION = /^([^/]*\.)?(kubernetes|k8s)\.io(\/|$)/i;
const HOST_AND_PORT = /^(\[[^[\]]*\]|[^:[\]]*):[^:[\]]*$/;
const MAX_UNIT = 255;
const MAX_TENANT_LENGTH = 64;
const MAX_DRIVER_NAME_BYTES = 63;

/** For a source whose only rule is that these fields are set. */
export function needs<Field extends string>(
  ...fields: Field[]
): Validator<{ readonly [field in Field]?: { readonly length: number } }> {
  return (path, source) => fields.flatMap((field) => present(`${path}.${field}`, source[field]));
}

const validateSecretRef: Validator<LocalObjectReference> = needs("name");

export function validateHostPath(path: string, source: HostPathVolumeSource): FieldErrors {
  if (!source.path) return [required(`${path}.path`)];
  return [...noBacksteps(`${path}.path`, source.path), ...oneOf(`${path}.type`, source.type, HOST_PATH_TYPES)];
}

export function validateGitRepo(path: string, { repository, directory }: GitRepoVolumeSource): FieldErrors {
  return [...present(`${path}.repository`, repository), ...optional(`${path}.directory`, directory, descendingPath)];
}

export function validateGceDisk(path: string, { pdName, partition }: GCEPersistentDiskVolumeSource): FieldErrors {
  return [...present(`${path}.pdName`, pdName), ...inRange(`${path}.partition`, partition, 1, MAX_UNIT)];
}

export function validateAwsDisk(path: string, { volumeID, partition }: AWSElasticBlockStoreVolumeSource): FieldErrors {
  return [...present(`${path}.volumeID`, volumeID), ...inRange(`${path}.partition`, partition, 1, MAX_UNIT)];
}

export function validateNfs(path: string, source: NFSVolumeSource): FieldErrors {
  return [
    ...needs("server", "path")(path, source),
    ...invalidIf(!source.path.startsWith("/"), `${path}.path`, source.path, "must be an absolute path"),
  ];
}

export function validateIscsi(path: string, source: ISCSIVolumeSource): FieldErrors {
  const nameProblems = (name: string): string[] =>
    ISCSI_NAME.test(name) ? [] : ["must be valid format starting with iqn, eui, or naa"];
  const authenticates = Boolean(source.chapAuthDiscovery || source.chapAuthSession);
  return [
    ...present(`${path}.targetPortal`, source.targetPortal),
    ...requiredName(`${path}.iqn`, source.iqn, nameProblems),
    ...inRange(`${path}.lun`, source.lun, 0, MAX_UNIT),
    ...requiredIf(authenticates && !source.secretRef, `${path}.secretRef`),
    ...wellFormed(`${path}.initiatorname`, source.initiatorName, nameProblems),
  ];
}

export function validateFlocker(path: string, { datasetName, datasetUUID }: FlockerVolumeSource): FieldErrors {
  return [
    ...present(path, datasetName ?? datasetUUID, "one of datasetName and datasetUUID is required"),
    ...invalidIf(
      Boolean(datasetName && datasetUUID),
      path,
      "resource",
      "datasetName and datasetUUID can not be specified simultaneously",
    ),
    ...invalidIf(datasetName?.includes("/") === true, `${path}.datasetName`, datasetName, "must not contain '/'"),
  ];
}

export function validateCinder(path: string, { volumeID, secretRef }: CinderVolumeSource): FieldErrors {
  return [...present(`${path}.volumeID`, volumeID), ...optional(`${path}.secretRef`, secretRef, validateSecretRef)];
}

export function validateQuobyte(path: string, { registry, tenant = "", volume }: QuobyteVolumeSource): FieldErrors {
  const volumeErrors = present(`${path}.volume`, volume);
  const detail = "must be a host:port pair or multiple pairs separated by commas";
  if (!registry) return [required(`${path}.registry`, detail), ...volumeErrors];
  if (tenant.length > MAX_TENANT_LENGTH)
    return [required(`${path}.tenant`, `must be a UUID of at most ${MAX_TENANT_LENGTH} characters`), ...volumeErrors];
  const isMalformed = registry.split(",").some((pair) => !HOST_AND_PORT.test(pair));
  return [...invalidIf(isMalformed, `${path}.registry`, registry, detail), ...volumeErrors];
}

export function validateFibreChannel(path: string, { targetWWNs, wwids, lun }: FCVolumeSource): FieldErrors {
  if (!targetWWNs) return present(`${path}.targetWWNs`, wwids, "must specify either targetWWNs or wwids, but not both");
  return [
    ...invalidIf(
      wwids !== undefined,
      `${path}.targetWWNs`,
      targetWWNs,
      "targetWWNs and wwids can not be specified simultaneously",
    ),
    ...requiredIf(lun === undefined, `${path}.lun`, "lun is required if targetWWNs is specified"),
    ...inRange(`${path}.lun`, lun, 0, MAX_UNIT),
  ];
}

export function validateFlexVolume(path: string, { driver, options }: FlexVolumeSource): FieldErrors {
  return [
    ...present(`${path}.driver`, driver),
    ...eachEntry(options, (key) =>
      invalidIf(
        RESERVED_OPTION.test(key),
        `${path}.options[${key}]`,
        key,
        "kubernetes.io and k8s.io namespaces are reserved",
      ),
    ),
  ];
}

export function validateAzureDisk(path: string, disk: AzureDiskVolumeSource): FieldErrors {
  const uriPrefix = disk.kind === "Managed" ? "/subscriptions/" : "https://";
  return [
    ...needs("diskName", "diskURI")(path, disk),
    ...oneOf(`${path}.cachingMode`, disk.cachingMode, ["None", "ReadOnly", "ReadWrite"]),
    ...oneOf(`${path}.kind`, disk.kind, ["Dedicated", "Managed", "Shared"]),
    ...(disk.diskURI.startsWith(uriPrefix) ? VALID : oneOf(`${path}.diskURI`, disk.diskURI, [`${uriPrefix}{...}`])),
  ];
}

export function validateStorageOs(path: string, source: StorageOSVolumeSource): FieldErrors {
  return [
    ...requiredName(`${path}.volumeName`, source.volumeName, dnsLabelProblems),
    ...wellFormed(`${path}.volumeNamespace`, source.volumeNamespace, dnsLabelProblems),
    ...optional(`${path}.secretRef`, source.secretRef, validateSecretRef),
  ];
}

export function validateCsiDriverName(path: string, name: string): FieldErrors {
  return [
    ...present(path, name),
    ...wellFormed(path, name, (text) => dnsSubdomainProblems(text.toLowerCase())),
    ...atMostBytes(path, name, MAX_DRIVER_NAME_BYTES),
  ];
}

export function validateInlineCsi(path: string, { driver, nodePublishSecretRef }: CSIVolumeSource): FieldErrors {
  return [
    ...validateCsiDriverName(`${path}.driver`, driver),
    ...optional(`${path}.nodePublishSecretRef`, nodePublishSecretRef, validateSecretRef),
    ...wellFormed(`${path}.name`, nodePublishSecretRef?.name, dnsSubdomainProblems),
  ];
}

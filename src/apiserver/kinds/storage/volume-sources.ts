/** Where a PersistentVolume's data is. Most sources follow the same rules as when a pod names them itself. */
import { disallowed, required } from "../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../../api/names.ts";
import type { CSIPersistentVolumeSource, PersistentVolumeSpec, SecretReference } from "../../../api/types/core-v1.ts";
import {
  needs,
  validateAwsDisk,
  validateAzureDisk,
  validateCsiDriverName,
  validateFibreChannel,
  validateFlexVolume,
  validateFlocker,
  validateGceDisk,
  validateHostPath,
  validateIscsi,
  validateNfs,
  validateQuobyte,
  validateStorageOs,
} from "../pods/spec/drivers.ts";
import { noBacksteps } from "../pods/spec/paths.ts";
import { DRIVER_DEFAULTS, ifSetDefault } from "../pods/volume-defaults.ts";
import { OLD_VOLUMES } from "../pods/volume-warnings.ts";
import { withFields } from "../validation/defaulting.ts";
import {
  type FieldErrors,
  invalidIf,
  optional,
  present,
  requiredIf,
  requiredName,
  VALID,
  type Validator,
  wellFormed,
} from "../validation/fields.ts";

type Sources = {
  readonly [Name in Exclude<keyof PersistentVolumeSpec, CommonField>]-?: NonNullable<PersistentVolumeSpec[Name]>;
};
type CommonField =
  | "accessModes"
  | "capacity"
  | "claimRef"
  | "mountOptions"
  | "nodeAffinity"
  | "persistentVolumeReclaimPolicy"
  | "storageClassName"
  | "volumeAttributesClassName"
  | "volumeMode";
type SourceName = keyof Sources;

/** With an initiator name, the volume's name and the portal together name a network interface. */
const MAX_INTERFACE_LENGTH = 64;

/** Kubernetes warns about these in a PersistentVolume, though about more in a pod. */
const REMOVED_SOURCES: readonly SourceName[] = [
  "cephfs",
  "photonPersistentDisk",
  "scaleIO",
  "storageos",
  "glusterfs",
  "rbd",
];

const validateSecretRef: Validator<SecretReference> = needs("name", "namespace");

function validateCsi(path: string, csi: CSIPersistentVolumeSource): FieldErrors {
  const secrets = [
    "controllerPublishSecretRef",
    "controllerExpandSecretRef",
    "nodePublishSecretRef",
    "nodeExpandSecretRef",
  ] as const;
  return [
    ...validateCsiDriverName(`${path}.driver`, csi.driver),
    ...present(`${path}.volumeHandle`, csi.volumeHandle),
    ...secrets.flatMap((field) =>
      optional(`${path}.${field}`, csi[field], (refPath, { name, namespace }) => [
        ...requiredName(`${refPath}.name`, name, dnsSubdomainProblems),
        ...requiredName(`${refPath}.namespace`, namespace, dnsLabelProblems),
      ]),
    ),
  ];
}

/** In the order in which Kubernetes looks: the first source that is set is checked, and any later one is refused. */
const VALIDATORS: { readonly [Name in SourceName]: Validator<Sources[Name]> } = {
  hostPath: validateHostPath,
  gcePersistentDisk: validateGceDisk,
  awsElasticBlockStore: validateAwsDisk,
  glusterfs: (path, source) => [
    ...needs("endpoints", "path")(path, source),
    ...wellFormed(`${path}.endpointsNamespace`, source.endpointsNamespace, dnsLabelProblems),
  ],
  flocker: validateFlocker,
  nfs: validateNfs,
  rbd: needs("monitors", "image"),
  quobyte: validateQuobyte,
  cephfs: needs("monitors"),
  iscsi: (path, source) => [
    ...validateIscsi(path, source),
    ...optional(`${path}.secretRef`, source.secretRef, needs("name")),
  ],
  cinder: (path, { volumeID, secretRef }) => [
    ...present(`${path}.volumeID`, volumeID),
    ...optional(`${path}.secretRef`, secretRef, validateSecretRef),
  ],
  fc: validateFibreChannel,
  flexVolume: validateFlexVolume,
  azureFile: (path, source) => [
    ...needs("secretName", "shareName")(path, source),
    ...requiredIf(source.secretNamespace === "", `${path}.secretNamespace`),
  ],
  vsphereVolume: needs("volumePath"),
  photonPersistentDisk: needs("pdID"),
  portworxVolume: needs("volumeID"),
  azureDisk: validateAzureDisk,
  scaleIO: needs("gateway", "system", "volumeName"),
  local: (path, source) => (source.path ? noBacksteps(`${path}.path`, source.path) : [required(`${path}.path`)]),
  storageos: (path, source) => [
    ...validateStorageOs(path, source),
    ...optional(`${path}.secretRef`, source.secretRef, needs("namespace")),
  ],
  csi: validateCsi,
};

function isSourceName(field: string): field is SourceName {
  return Object.hasOwn(VALIDATORS, field);
}

function sourceNamesOf(spec: PersistentVolumeSpec): SourceName[] {
  return Object.keys(VALIDATORS)
    .filter(isSourceName)
    .filter((name) => spec[name] !== undefined);
}

function validateSource<Name extends SourceName>(path: string, name: Name, sources: Partial<Sources>): FieldErrors {
  const source: Sources[Name] | undefined = sources[name];
  return source === undefined
    ? VALID
    : VALIDATORS[name](`${path}.${name === "gcePersistentDisk" ? "persistentDisk" : name}`, source);
}

export function validateVolumeSources(path: string, spec: PersistentVolumeSpec, volumeName: string): FieldErrors {
  const [first, ...others] = sourceNamesOf(spec);
  if (first === undefined) return [required(path, "must specify a volume type")];
  const { initiatorName, targetPortal } = spec.iscsi ?? {};
  const isTooLong = initiatorName !== undefined && `${volumeName}:${targetPortal}`.length > MAX_INTERFACE_LENGTH;
  const detail = `Total length of <volume name>:<iscsi.targetPortal> must be under ${MAX_INTERFACE_LENGTH} characters if iscsi.initiatorName is specified.`;
  return [
    ...validateSource(path, first, spec),
    ...invalidIf(isTooLong, `${path}.iscsi.targetportal`, targetPortal, detail),
    ...others.map((name) =>
      disallowed(`${path}.${name === "cephfs" ? "cephFS" : name}`, "may not specify more than 1 volume type"),
    ),
  ];
}

/** The source alone, to compare with another. */
export function sourceOf(spec: PersistentVolumeSpec): unknown {
  return sourceNamesOf(spec).map((name) => [name, spec[name]]);
}

export function sourceWarnings(spec: PersistentVolumeSpec): string[] {
  return REMOVED_SOURCES.filter((name) => spec[name]).map(
    (name) => `spec.${name === "storageos" ? "storageOS" : name}: ${OLD_VOLUMES[name]}`,
  );
}

export function defaultVolumeSources(spec: PersistentVolumeSpec): PersistentVolumeSpec {
  return withFields(spec, {
    hostPath: ifSetDefault(spec.hostPath, DRIVER_DEFAULTS.hostPath),
    iscsi: ifSetDefault(spec.iscsi, DRIVER_DEFAULTS.iscsi),
    rbd: ifSetDefault(spec.rbd, DRIVER_DEFAULTS.rbd),
    azureDisk: ifSetDefault(spec.azureDisk, DRIVER_DEFAULTS.azureDisk),
    scaleIO: ifSetDefault(spec.scaleIO, DRIVER_DEFAULTS.scaleIO),
  });
}

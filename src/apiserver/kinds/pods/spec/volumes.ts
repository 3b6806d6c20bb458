import { disallowed, duplicate, invalid, required } from "../../../../api/field-errors.ts";
import { dnsLabelProblems, dnsSubdomainProblems } from "../../../../api/names.ts";
import { Quantity } from "../../../../api/quantity.ts";
import type { EmptyDirVolumeSource, EphemeralVolumeSource, Volume } from "../../../../api/types/core-v1.ts";
import { withCache } from "../../../../environment/bounded-map.ts";
import { validateClaimSpec } from "../../storage/claim-spec.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  passingOnce,
  present,
  requiredName,
  VALID,
  type Validator,
} from "../../validation/fields.ts";
import { validateAnnotations, validateLabels } from "../../validation/metadata.ts";
import { sourcesOf } from "../volume-defaults.ts";
import * as drivers from "./drivers.ts";
import type { Volumes } from "./mounts.ts";
import {
  validateConfigMapVolume,
  validateDownwardVolume,
  validateProjectedVolume,
  validateSecretVolume,
} from "./projections.ts";

const MAX_INTERFACE_NAME_LENGTH = 64;

type SourceName = Exclude<keyof Volume, "name">;
type Source = {
  readonly name: SourceName;
  /** Its name in the error for a second source, where Kubernetes spells that differently. */
  readonly alias: string;
  validate(volumePath: string, volume: Volume): FieldErrors;
};

function source<Name extends SourceName>(
  name: Name,
  validate: Validator<NonNullable<Volume[Name]>>,
  { alias = name, field = name }: { readonly alias?: string; readonly field?: string } = {},
): Source {
  return {
    name,
    alias,
    validate(volumePath, volume) {
      const value = volume[name];
      return value ? validate(`${volumePath}.${field}`, value) : VALID;
    },
  };
}

/** Of several sources in one volume, the first in this order is checked and the rest are refused. */
const SOURCES: readonly Source[] = [
  source("emptyDir", validateEmptyDir),
  source("hostPath", drivers.validateHostPath),
  source("gitRepo", drivers.validateGitRepo),
  source("gcePersistentDisk", drivers.validateGceDisk, { field: "persistentDisk" }),
  source("awsElasticBlockStore", drivers.validateAwsDisk),
  source("secret", validateSecretVolume),
  source("nfs", drivers.validateNfs),
  source("iscsi", drivers.validateIscsi),
  source("glusterfs", drivers.needs("endpoints", "path")),
  source("flocker", drivers.validateFlocker),
  source("persistentVolumeClaim", drivers.needs("claimName")),
  source("rbd", drivers.needs("monitors", "image")),
  source("cinder", drivers.validateCinder),
  source("cephfs", drivers.needs("monitors"), { alias: "cephFS" }),
  source("quobyte", drivers.validateQuobyte),
  source("downwardAPI", validateDownwardVolume, { alias: "downwarAPI" }),
  source("fc", drivers.validateFibreChannel),
  source("flexVolume", drivers.validateFlexVolume),
  source("configMap", validateConfigMapVolume),
  source("azureFile", drivers.needs("secretName", "shareName")),
  source("vsphereVolume", drivers.needs("volumePath")),
  source("photonPersistentDisk", drivers.needs("pdID")),
  source("portworxVolume", drivers.needs("volumeID")),
  source("azureDisk", drivers.validateAzureDisk),
  source("storageos", drivers.validateStorageOs),
  // Nearly every pod has the one that carries its service account's token.
  source("projected", passingOnce(validateProjectedVolume)),
  source("scaleIO", drivers.needs("gateway", "system", "volumeName")),
  source("csi", drivers.validateInlineCsi),
  source("ephemeral", validateEphemeral),
];

const sourcesNamed = withCache(64, (names: string) => SOURCES.filter(({ name }) => names.split(",").includes(name)));

/** Only the volumes without a fault are `usable`, so a mount of a faulty one is reported too. */
export function validateVolumes(
  path: string,
  volumes: readonly Volume[] = [],
  podName: string | undefined,
): { readonly errors: FieldErrors; readonly usable: Volumes } {
  const usable = new Map<string, Volume>();
  const ownClaims = new Set(volumes.filter(({ ephemeral }) => ephemeral).map(({ name }) => `${podName}-${name}`));
  const errors = each(path, volumes, (volumePath, volume) => {
    const ownErrors = [
      ...validateSource(volumePath, volume),
      ...requiredName(`${volumePath}.name`, volume.name, dnsLabelProblems),
      ...(usable.has(volume.name) ? [duplicate(`${volumePath}.name`, volume.name)] : VALID),
      ...(podName && volume.ephemeral ? validateClaimName(`${volumePath}.name`, volume, podName) : VALID),
    ];
    if (ownErrors.length === 0) usable.set(volume.name, volume);
    const claimName = volume.persistentVolumeClaim?.claimName;
    if (!podName || claimName === undefined) return ownErrors;
    const isOwnClaim = ownClaims.has(claimName);
    const detail = "must not reference a PVC that gets created for an ephemeral volume";
    return [...ownErrors, ...invalidIf(isOwnClaim, `${volumePath}.persistentVolumeClaim.claimName`, claimName, detail)];
  });
  return { errors, usable };
}

function validateSource(path: string, volume: Volume): FieldErrors {
  const [first, ...others] = sourcesNamed(sourcesOf(volume).join());
  if (first === undefined) return [required(path, "must specify a volume type")];
  return [
    ...first.validate(path, volume),
    ...validateInitiatorLength(`${path}.name`, volume),
    ...others.map(({ alias }) => disallowed(`${path}.${alias}`, "may not specify more than 1 volume type")),
  ];
}

/** With an initiator of its own, an iSCSI volume gets an interface that is named after the portal and the volume. */
function validateInitiatorLength(path: string, { name, iscsi }: Volume): FieldErrors {
  const isTooLong =
    iscsi?.initiatorName !== undefined && `${name}:${iscsi.targetPortal}`.length > MAX_INTERFACE_NAME_LENGTH;
  return invalidIf(
    isTooLong,
    path,
    name,
    `<volume name>:<iscsi.targetPortal> must be at most ${MAX_INTERFACE_NAME_LENGTH} characters if iscsi.initiatorName is specified`,
  );
}

function validateEmptyDir(path: string, { sizeLimit = "0" }: EmptyDirVolumeSource): FieldErrors {
  return disallowedIf(
    Quantity.parse(sizeLimit).sign() < 0,
    `${path}.sizeLimit`,
    "SizeLimit field must be a valid resource quantity",
  );
}

function validateEphemeral(path: string, { volumeClaimTemplate: template }: EphemeralVolumeSource): FieldErrors {
  const templatePath = `${path}.volumeClaimTemplate`;
  if (template === undefined) return present(templatePath, undefined);
  const { labels, annotations, ...others } = template.metadata ?? {};
  return [
    ...validateAnnotations(`${templatePath}.metadata.annotations`, annotations),
    ...validateLabels(`${templatePath}.metadata.labels`, labels),
    ...Object.keys(others).map((field) => disallowed(`${templatePath}.metadata.${field}`, "cannot be set")),
    ...validateClaimSpec(`${templatePath}.spec`, template.spec),
  ];
}

function validateClaimName(path: string, volume: Volume, podName: string): FieldErrors {
  const claimName = `${podName}-${volume.name}`;
  return dnsSubdomainProblems(claimName).map((problem) =>
    invalid(path, volume.name, `PVC name "${claimName}": ${problem}`),
  );
}

import { disallowed, valueNotFound } from "../../../../api/field-errors.ts";
import type { Container, Volume, VolumeDevice, VolumeMount } from "../../../../api/types/core-v1.ts";
import {
  disallowedIf,
  each,
  type FieldErrors,
  invalidIf,
  isRepeat,
  oneOf,
  optional,
  present,
  VALID,
} from "../../validation/fields.ts";
import { descendingPath, noBacksteps } from "./paths.ts";

export type Volumes = ReadonlyMap<string, Volume>;

export function validateMounts(path: string, container: Container, volumes: Volumes): FieldErrors {
  const { volumeMounts, volumeDevices = [] } = container;
  if (volumeMounts === undefined) return VALID;
  const mountPaths = new Set<string>();
  const deviceNames = new Set(volumeDevices.map(({ name }) => name));
  const devicePaths = new Set(volumeDevices.map(({ devicePath }) => devicePath));
  return each(path, volumeMounts, (mountPath, mount) => {
    const isDevice = deviceNames.has(mount.name);
    const isDevicePath = devicePaths.has(mount.mountPath);
    return [
      ...present(`${mountPath}.name`, mount.name),
      ...(volumes.has(mount.name) ? VALID : [valueNotFound(`${mountPath}.name`, mount.name)]),
      ...present(`${mountPath}.mountPath`, mount.mountPath),
      ...invalidIf(isRepeat(mountPaths, mount.mountPath), `${mountPath}.mountPath`, mount.mountPath, "must be unique"),
      ...invalidIf(isDevice, `${mountPath}.name`, mount.name, "must not already exist in volumeDevices"),
      ...invalidIf(
        isDevicePath,
        `${mountPath}.mountPath`,
        mount.mountPath,
        "must not already exist as a path in volumeDevices",
      ),
      ...invalidIf(
        Boolean(mount.subPath && mount.subPathExpr),
        `${mountPath}.subPathExpr`,
        mount.subPathExpr,
        "subPathExpr and subPath are mutually exclusive",
      ),
      // Kubernetes reports these four without the mount's index.
      ...optional(`${path}.subPath`, mount.subPath, descendingPath),
      ...optional(`${path}.subPathExpr`, mount.subPathExpr, descendingPath),
      ...validatePropagation(`${path}.mountPropagation`, mount, container),
      ...validateRecursiveReadOnly(`${path}.recursiveReadOnly`, mount),
    ];
  });
}

function validatePropagation(path: string, { mountPropagation }: VolumeMount, container: Container): FieldErrors {
  if (mountPropagation === "Bidirectional" && !container.securityContext?.privileged) {
    return [disallowed(path, "Bidirectional mount propagation is available only to privileged containers")];
  }
  return oneOf(path, mountPropagation, ["Bidirectional", "HostToContainer", "None"]);
}

function validateRecursiveReadOnly(path: string, mount: VolumeMount): FieldErrors {
  const { recursiveReadOnly: mode, readOnly, mountPropagation = "None" } = mount;
  if (mode !== "Enabled" && mode !== "IfPossible") return oneOf(path, mode, ["Disabled", "Enabled", "IfPossible"]);
  return [
    ...disallowedIf(!readOnly, path, "may only be specified when readOnly is true"),
    ...disallowedIf(
      mountPropagation !== "None",
      path,
      "may only be specified when mountPropagation is None or not specified",
    ),
  ];
}

export function validateDevices(path: string, container: Container, volumes: Volumes): FieldErrors {
  const { volumeDevices, volumeMounts = [] } = container;
  if (volumeDevices === undefined) return VALID;
  const mountNames = new Set(volumeMounts.map(({ name }) => name));
  const mountPaths = new Set(volumeMounts.map(({ mountPath }) => mountPath));
  const names = new Set<string>();
  const devicePaths = new Set<string>();
  return each(path, volumeDevices, (itemPath, device) => {
    const { name, devicePath } = device;
    const isMounted = mountNames.has(name);
    const isMountPath = mountPaths.has(devicePath);
    return [
      ...present(`${itemPath}.name`, name),
      ...invalidIf(isRepeat(names, name), `${itemPath}.name`, name, "must be unique"),
      ...validateDeviceVolume(`${itemPath}.name`, device, volumes),
      ...present(`${itemPath}.devicePath`, devicePath),
      ...invalidIf(isRepeat(devicePaths, devicePath), `${itemPath}.devicePath`, devicePath, "must be unique"),
      ...noBacksteps(`${itemPath}.devicePath`, devicePath),
      ...invalidIf(isMounted, `${itemPath}.name`, name, "must not already exist in volumeMounts"),
      ...invalidIf(
        isMountPath,
        `${itemPath}.devicePath`,
        devicePath,
        "must not already exist as a path in volumeMounts",
      ),
    ];
  });
}

function validateDeviceVolume(path: string, { name }: VolumeDevice, volumes: Volumes): FieldErrors {
  const volume = volumes.get(name);
  if (volume === undefined) return [valueNotFound(path, name)];
  const isClaim = Boolean(volume.persistentVolumeClaim ?? volume.ephemeral);
  return invalidIf(
    !isClaim,
    path,
    name,
    "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode",
  );
}

import type { Stats } from "node:fs";
import { chmod, lchown, lstat, mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import {
  type HostPathVolumeSource,
  PersistentVolumeClaims,
  PersistentVolumes,
  type Pod,
  type Volume,
} from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { makeDirectories } from "../../environment/files.ts";
import { matchesNodeSelector } from "../../rules/node-affinity.ts";
import { namesIn, statIfPresent } from "../host-files.ts";
import type { PodContext } from "../pods/context.ts";
import { UNCHANGED } from "./atomic-writer.ts";

/** A volume that is ready to be mounted. */
export type ReadyVolume = { readonly hostPath: string; readonly readOnly: boolean };

type Expectation = { readonly noun: string; holds(stats: Stats): boolean };

const DIRECTORY: Expectation = { noun: "directory", holds: (stats) => stats.isDirectory() };
const FILE: Expectation = { noun: "file", holds: (stats) => stats.isFile() };
const EXPECTATIONS: Readonly<Record<string, Expectation>> = {
  Directory: DIRECTORY,
  DirectoryOrCreate: DIRECTORY,
  File: FILE,
  FileOrCreate: FILE,
  Socket: { noun: "socket file", holds: (stats) => stats.isSocket() },
  CharDevice: { noun: "character device", holds: (stats) => stats.isCharacterDevice() },
  BlockDevice: { noun: "block device", holds: (stats) => stats.isBlockDevice() },
};

const SET_GROUP_ID = 0o2000;

/** Without a type, a path that does not exist becomes a directory. */
export async function prepareHostPath({ path, type = "" }: HostPathVolumeSource): Promise<string> {
  if ((await statIfPresent(path)) === undefined) {
    if (type === "" || type === "DirectoryOrCreate") await makeDirectories(path, 0o755);
    if (type === "FileOrCreate") await writeFile(path, "", { flag: "a", mode: 0o644 });
  }
  const expectation = own(EXPECTATIONS, type);
  const stats = await statIfPresent(path);
  if (expectation && !(stats && expectation.holds(stats))) {
    throw new Error(`hostPath type check failed: ${path} is not a ${expectation.noun}`);
  }
  return path;
}

/** A directory that any user of a container may write to. */
export async function makeOpenDirectory(path: string): Promise<void> {
  if (await mkdir(path, { recursive: true })) await chmod(path, 0o777);
}

/** A claim, or a generic ephemeral volume's claim, that is bound to a `local` or `hostPath` volume. */
export async function prepareClaim(volume: Volume, pod: Pod, context: PodContext): Promise<ReadyVolume> {
  const { namespace, name: podName, uid } = pod.metadata;
  const { claimName = `${podName}-${volume.name}`, readOnly = false } = volume.persistentVolumeClaim ?? {};
  const claim = await context.client.get(PersistentVolumeClaims, { namespace, name: claimName });
  const what = `PVC ${namespace}/${claimName}`;
  if (volume.ephemeral && !claim.metadata.ownerReferences?.some((owner) => owner.uid === uid)) {
    throw new Error(`${what} was not created for this pod`);
  }
  if (claim.status?.phase !== "Bound" || !claim.spec.volumeName) throw new Error(`${what} is not bound`);
  const { spec, metadata } = await context.client.get(PersistentVolumes, { name: claim.spec.volumeName });
  if (spec.claimRef?.uid !== claim.metadata.uid) throw new Error(`volume ${metadata.name} is not bound to ${what}`);
  if (spec.volumeMode === "Block") throw new Error("raw block volumes are not supported");
  if (!matchesNodeSelector(spec.nodeAffinity?.required, context.node())) {
    throw new Error(`the node affinity of volume ${metadata.name} does not match this node`);
  }
  if (spec.hostPath) {
    if (dirname(spec.hostPath.path) === context.paths.claims) await makeOpenDirectory(spec.hostPath.path);
    return { hostPath: await prepareHostPath(spec.hostPath), readOnly };
  }
  if (spec.local === undefined) throw new Error("only local and hostPath persistent volumes are supported");
  await prepareLocal(spec.local.path, pod, readOnly ? undefined : fsGroupOf(pod, context));
  return { hostPath: spec.local.path, readOnly };
}

async function prepareLocal(path: string, { spec }: Pod, group: number | undefined): Promise<void> {
  const stats = await statIfPresent(path);
  if (!stats?.isDirectory()) throw new Error(`path "${path}" does not exist, or is not a directory`);
  const goesByRoot = spec.securityContext?.fsGroupChangePolicy === "OnRootMismatch";
  const isRootRight = stats.gid === group && (stats.mode & SET_GROUP_ID) !== 0;
  if (group !== undefined && !(goesByRoot && isRootRight)) await shareWithGroup(path, group);
}

/** Undefined where containers do not have users of their own. */
export function fsGroupOf({ spec }: Pod, { runtime }: PodContext): number | undefined {
  const group = spec.securityContext?.fsGroup;
  return group !== undefined && runtime.features.isolates ? Number(group) : undefined;
}

/** Gives a tree to a group, which may then read and write it and inherits what is made in it. */
export async function shareWithGroup(path: string, group: number): Promise<void> {
  const stats = await lstat(path);
  await lchown(path, UNCHANGED, group);
  if (stats.isSymbolicLink()) return;
  await chmod(path, stats.mode | (stats.isDirectory() ? SET_GROUP_ID | 0o770 : 0o660));
  if (stats.isDirectory()) for (const name of await namesIn(path)) await shareWithGroup(join(path, name), group);
}

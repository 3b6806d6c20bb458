import { chmod, mkdir, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import type { VolumeMount } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import type { Launch } from "../config/container-config.ts";
import { hostsFileOf } from "../config/dns.ts";
import { expand, namesReferredTo } from "../config/expand.ts";
import { readHostFile } from "../host-files.ts";
import type { PodRun } from "../pods/run.ts";
import { uidOf } from "../pods/state.ts";
import type { Mount } from "../runtimes/runtime.ts";
import { makeNestedMountPoints } from "./mount-points.ts";
import type { PodVolumes } from "./pod-volumes.ts";
import { bindSubPath, plainSubPath } from "./sub-path.ts";

type Variables = ReadonlyMap<string, string>;

const HOSTS_PATH = "/etc/hosts";
const DEFAULT_MESSAGE_PATH = "/dev/termination-log";

/** Prepares all that a container mounts: its volumes, /etc/hosts and the file for its termination message. */
export async function mountsOf(run: PodRun, volumes: PodVolumes, launch: Launch, env: Variables): Promise<Mount[]> {
  const { context, state } = run;
  const { name, volumeMounts = [], terminationMessagePath = DEFAULT_MESSAGE_PATH } = launch.spec;
  const ready = await volumes.setUp();
  const mounts: Mount[] = [];
  for (const [index, volumeMount] of volumeMounts.entries()) {
    const volume = ready.get(volumeMount.name);
    if (volume === undefined)
      throw new Error(`cannot find volume "${volumeMount.name}" to mount into container "${name}"`);
    if (volumeMount.recursiveReadOnly === "Enabled") throw new Error("recursive read-only mounts are not supported");
    const bindAt = context.paths.pod(uidOf(state), "subpaths", name, String(index));
    mounts.push({
      hostPath: await narrow(run, volume.hostPath, subPathOf(volumeMount, env), bindAt),
      containerPath: posix.resolve("/", volumeMount.mountPath),
      readOnly: volume.readOnly || volumeMount.readOnly === true,
      propagation: propagationOf(volumeMount),
    });
  }
  const messageFile = context.paths.terminationMessage(uidOf(state), name, launch.attempt);
  const needsHosts = context.runtime.features.isolates && !mounts.some((each) => each.containerPath === HOSTS_PATH);
  const [message, hosts] = await Promise.all([
    supply(messageFile, posix.resolve("/", terminationMessagePath), "", 0o666),
    needsHosts ? supplyHosts(run) : [],
    mkdir(join(context.paths.podLogs(state.pod), name), { recursive: true }),
  ]);
  const all = mounts.concat(hosts, message);
  if (context.runtime.features.isolates) await makeNestedMountPoints(all, context.paths);
  return all;
}

function subPathOf({ subPath = "", subPathExpr }: VolumeMount, env: Variables): string {
  if (!subPathExpr) return subPath;
  const missing = namesReferredTo(subPathExpr).filter((name) => !env.get(name));
  if (missing.length > 0) throw new Error(`missing value for ${missing.join(", ")}`);
  return expand(subPathExpr, env);
}

async function narrow({ context }: PodRun, volumePath: string, subPath: string, bindAt: string): Promise<string> {
  if (subPath === "") return volumePath;
  try {
    if (!context.runtime.features.isolates) return await plainSubPath(volumePath, subPath);
    await bindSubPath(volumePath, subPath, bindAt);
    return bindAt;
  } catch (cause) {
    throw new Error(`failed to prepare subPath: ${messageOf(cause)}`, { cause });
  }
}

function propagationOf({ mountPropagation }: VolumeMount): Mount["propagation"] {
  return mountPropagation === "HostToContainer" || mountPropagation === "Bidirectional" ? mountPropagation : "None";
}

async function supplyHosts({ context, state }: PodRun): Promise<Mount> {
  const hostsOwn = state.pod.spec.hostNetwork ? await readHostFile(HOSTS_PATH) : "";
  const content = hostsFileOf(state.pod, state.addresses, hostsOwn);
  return supply(context.paths.pod(uidOf(state), "etc-hosts"), HOSTS_PATH, content, 0o644);
}

/** A file that is already right is left alone, since the pod's other containers may be reading it. */
async function supply(hostPath: string, containerPath: string, content: string, mode: number): Promise<Mount> {
  if (content === "" || content !== (await readHostFile(hostPath))) {
    await mkdir(dirname(hostPath), { recursive: true });
    await writeFile(hostPath, content);
    await chmod(hostPath, mode);
  }
  return { hostPath, containerPath, readOnly: false, propagation: "None" };
}

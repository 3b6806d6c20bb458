import { join } from "node:path";
import type { Pod } from "../api/types/core-v1.ts";

/** Where a node keeps its pods' files. */
export class NodePaths {
  readonly root: string;

  constructor(root: string) {
    this.root = root;
  }

  get pods(): string {
    return join(this.root, "pods");
  }

  /** Volumes that may hold secrets. Where the agent can mount, this is a file system in memory. */
  get memory(): string {
    return join(this.root, "memory");
  }

  /** The volumes that are provisioned for claims. */
  get claims(): string {
    return join(this.root, "volumes");
  }

  get logs(): string {
    return join(this.root, "logs");
  }

  pod(uid: string, ...parts: string[]): string {
    return join(this.pods, uid, ...parts);
  }

  /** Named as log collectors expect: `NAMESPACE_NAME_UID`, within the 255 bytes that a file's name may have. */
  podLogs({ metadata: { namespace = "", name, uid } }: Pod): string {
    const room = 253 - namespace.length - uid.length;
    return join(this.logs, `${namespace}_${name.slice(0, room)}_${uid}`);
  }

  terminationMessage(uid: string, containerName: string, attempt: number): string {
    return this.pod(uid, "containers", containerName, String(attempt));
  }
}

/** Relative to the pod's log directory. */
export function logPathOf(containerName: string, attempt: number): string {
  return join(containerName, `${attempt}.log`);
}

import type { ObjectRef } from "../api/object.ts";
import type { ContainerImage, Node, NodeCondition, Pod } from "../api/types/core-v1.ts";
import type { EventRecorder } from "../reconcile/events.ts";
import type { NodeName } from "../rules/node-name.ts";
import type { Runtime, RuntimeContainer, Sandbox } from "./runtimes/runtime.ts";

/** One pod as the agent has it now. */
export type PodView = {
  /** With the agent's latest status, which the API may not have yet. */
  readonly pod: Pod;
  /** The uid in the runtime's reports. It differs from the pod's only for a static pod's mirror. */
  readonly uid: string;
  readonly sandbox: Sandbox | undefined;
  /** Newest first. The agent keeps the last two runs of each container, and removes older ones with their logs. */
  readonly containers: readonly RuntimeContainer[];
  /** Holds `volumes/NAME` for each volume that lives and dies with the pod. */
  readonly directory: string;
  readonly logDirectory: string;
};

/** Why a pod may not run here. It fails with this reason and message. */
export type Rejection = { readonly reason: string; readonly message: string };

export type ReportedCondition = Required<Pick<NodeCondition, "type" | "status" | "reason" | "message">>;

/** The agent, as the node's server, statistics and housekeeping see it. */
export interface NodeView<R extends Runtime = Runtime> {
  readonly name: NodeName;
  readonly address: string;
  readonly rootDir: string;
  readonly runtime: R;
  readonly events: EventRecorder;

  node(): Node | undefined;
  pods(): PodView[];
  findPod(ref: ObjectRef): PodView | undefined;

  /** Fails the pod with the reason `Evicted`, and resolves once its containers have stopped. */
  evict(uid: string, message: string, graceSeconds: number): Promise<void>;
  /** Adds a check to the admission of new pods. */
  addAdmitter(admit: (pod: Pod) => Rejection | undefined): void;
  /** Sets `MemoryPressure`, `DiskPressure` or `PIDPressure`. Each starts as False. */
  setCondition(condition: ReportedCondition): void;
  /** Sets the Node's `status.images`. */
  setImages(images: readonly ContainerImage[]): void;
}

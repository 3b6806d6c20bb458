import type { KubeObject, ObjectRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import type { Node, Pod, Service } from "../../api/types/core-v1.ts";
import type { ChangeListener, Informer } from "../../reconcile/informer.ts";

/** One object under watch. */
export type Followed<T> = { current(): Promise<T | undefined>; release(): void };

/** What one node's agent reads from the API. */
export interface ClusterSource {
  /** Reports the node's pods, and resolves once all that exist have been reported. */
  watchPods(listener: ChangeListener<Pod>, signal: AbortSignal): Promise<void>;
  watchNode(listener: (node: Node | undefined) => void, signal: AbortSignal): void;
  follow<T extends KubeObject>(type: ResourceType<T>, ref: ObjectRef, onChange: () => void): Followed<T>;
  /** Without `mustBeComplete` it does not wait for the first list. */
  services(mustBeComplete: boolean): Promise<Pick<Informer<Service>, "get" | "inNamespace">>;
}

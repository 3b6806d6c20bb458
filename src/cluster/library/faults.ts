import { isNotFound } from "../../api/errors.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { Nodes, Pods } from "../../api/types/core-v1.ts";
import { UserError } from "../../environment/errors.ts";
import type { LaunchedCluster } from "../launch.ts";
import { settle } from "./time.ts";

/** A fault lasts until it is ended, by `end()` or by leaving the scope of an `await using`. */
export type Fault = AsyncDisposable & { end(): Promise<void> };

export type Faults = {
  /** The pod's containers exit with this code (1), again after every restart. */
  crashPod(pod: ObjectRef, options?: { readonly exitCode?: number }): Promise<Fault>;
  /** The pod keeps running but is not ready. */
  unreadyPod(pod: ObjectRef): Promise<Fault>;
  /** No node can pull this image. Containers that are running carry on. */
  failImage(image: string): Promise<Fault>;
  /** The node falls silent, as if it had lost power. */
  stopNode(name: string): Promise<Fault>;
};

export function faultEndedBy(end: () => Promise<void>): Fault {
  return { end, [Symbol.asyncDispose]: end };
}

/** `failingImages` is the set that this cluster's simulated nodes consult, or undefined on another runtime. */
export function faultsOf({ client, clock, signal }: LaunchedCluster, failingImages: Set<string> | undefined): Faults {
  function simulatedImages(): Set<string> {
    if (failingImages) return failingImages;
    throw new UserError('Faults are acted out by simulated nodes. Start with runtime: "simulated".');
  }

  async function annotate(
    type: ResourceType<KubeObject>,
    ref: ObjectRef,
    setting: string,
    value: string,
  ): Promise<Fault> {
    simulatedImages();
    const target = { namespace: ref.namespace ?? "default", name: ref.name };
    const set = async (text: string | null): Promise<void> => {
      const annotations = { [`flotilla.dev/simulate-${setting}`]: text };
      await client.patch(type, target, { type: "merge", body: { metadata: { annotations } } });
      await settle(clock);
    };
    await set(value);
    return faultEndedBy(() =>
      set(null).catch((error: unknown) => {
        // A fault also ends with its object, or its cluster.
        if (!isNotFound(error) && !signal.aborted) throw error;
      }),
    );
  }

  return {
    async crashPod(pod, { exitCode = 1 } = {}) {
      if (!Number.isInteger(exitCode) || exitCode < 0 || exitCode > 255)
        throw new UserError("An exit code is from 0 to 255.");
      return annotate(Pods, pod, "exit-code", String(exitCode));
    },
    unreadyPod: (pod) => annotate(Pods, pod, "ready", "false"),
    stopNode: (name) => annotate(Nodes, { name }, "down", "true"),
    async failImage(image) {
      const images = simulatedImages().add(image);
      return faultEndedBy(async () => void images.delete(image));
    },
  };
}

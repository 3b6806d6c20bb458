import type { Pod } from "../api/types/core-v1.ts";
import { UserError } from "../environment/errors.ts";
import type { Runtime, RuntimeContext } from "../node/runtimes/runtime.ts";

export type RuntimeKind = "containerd" | "process" | "simulated";

/** Throws a UserError if this machine cannot run so many nodes of this kind. It changes nothing. */
export async function checkRuntime(kind: RuntimeKind, count: number, criEndpoint: string | undefined): Promise<void> {
  if (kind !== "containerd" || count === 0) return;
  if (count > 1) {
    throw new UserError(
      `Cannot run ${count} containerd nodes here: only one fits a network namespace. Use --runtime process or ` +
        "--runtime simulated, or join more machines with `flotilla agent`.",
    );
  }
  const { checkContainerd } = await import("../node/runtimes/containerd/containerd-runtime.ts");
  await checkContainerd({ criEndpoint });
  const { checkNetworkTools } = await import("../node/network/bridge/tools.ts");
  checkNetworkTools();
}

/** Loads only the runtime that is asked for. `pods` are those that the API has on the node already. */
export async function startRuntime(
  kind: RuntimeKind,
  context: RuntimeContext,
  pods: readonly Pod[],
  failingImages?: ReadonlySet<string>,
): Promise<Runtime> {
  switch (kind) {
    case "containerd":
      return (await import("../node/runtimes/containerd/containerd-runtime.ts")).startContainerdRuntime(context);
    case "process":
      return (await import("../node/runtimes/process/process-runtime.ts")).startProcessRuntime(context);
    case "simulated": {
      const { SimulatedRuntime } = await import("../node/runtimes/simulated/simulated-runtime.ts");
      return new SimulatedRuntime(context.clock, pods, failingImages);
    }
  }
}

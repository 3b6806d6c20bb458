import type { Command } from "commander";
import { counted } from "../operations/wording.ts";
import { addClusterFlags, type ClusterFlags, operate, withExamples } from "./connect.ts";
import { durationMs } from "./flags.ts";

/** In milliseconds. */
export type WaitFlags = ClusterFlags & { readonly settle?: number; readonly timeout?: number };

export function addWaitFlags(command: Command, timeoutMeans = "give up after this long"): Command {
  return command
    .option("--settle <duration>", "wait until each pod has been ready and running this long", durationMs)
    .option("--timeout <duration>", `${timeoutMeans}; 0 sets no limit (default: 5m)`, durationMs);
}

async function run(target: string, flags: WaitFlags): Promise<void> {
  const { wait } = await import("../operations/wait/wait.ts");
  await operate(
    flags,
    ({ client, ...common }) => wait(client, { ...common, target, settleMs: flags.settle, timeoutMs: flags.timeout }),
    (result) => `${result.target} is ${result.ready > 0 ? `ready, with ${counted(result.ready, "pod")}` : "done"}.`,
  );
}

export function addWaitCommand(program: Command): void {
  const command = program
    .command("wait <kind/name>")
    .description("Wait until a workload is rolled out and its pods are ready, or a Job is complete")
    .action(run);
  withExamples(addClusterFlags(addWaitFlags(command)), [
    "flotilla wait deployment/web",
    "flotilla wait statefulset/db -n shop --settle 30s --timeout 10m",
  ]);
}

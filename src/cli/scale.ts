import type { Command } from "commander";
import { addClusterFlags, operate, withExamples } from "./connect.ts";
import { wholeNumber } from "./flags.ts";
import { addWaitFlags, type WaitFlags } from "./wait.ts";

type ScaleFlags = WaitFlags & {
  readonly replicas: number;
  readonly currentReplicas?: number;
  readonly resourceVersion?: string;
  readonly wait?: boolean;
};

async function run(target: string, flags: ScaleFlags): Promise<void> {
  const { scale } = await import("../operations/scale.ts");
  const options = { ...flags, target, settleMs: flags.settle, timeoutMs: flags.timeout };
  await operate(
    flags,
    ({ client, ...common }) => scale(client, { ...options, ...common }),
    (result) =>
      `${flags.dryRun ? "Would scale" : "Scaled"} ${result.target} from ${result.previousReplicas} to ${result.replicas}.`,
  );
}

export function addScaleCommand(program: Command): void {
  const command = program
    .command("scale <kind/name>")
    .description("Set the number of replicas of anything that has a scale subresource")
    .requiredOption("--replicas <count>", "the new count", wholeNumber())
    .option("--current-replicas <count>", "fail unless this is the present count", wholeNumber())
    .option("--resource-version <version>", "fail unless this is the object's present version")
    .option("--wait", "wait until that many pods are ready (implied by --settle and --timeout)")
    .action(run);
  withExamples(addClusterFlags(addWaitFlags(command), { writes: true }), [
    "flotilla scale deployment/web --replicas 5 --wait",
    "flotilla scale rc/web --current-replicas 5 --replicas 10 --settle 30s --timeout 2m",
  ]);
}

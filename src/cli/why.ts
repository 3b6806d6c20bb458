import type { Command } from "commander";
import { addClusterFlags, type ClusterFlags, operate, withExamples } from "./connect.ts";

async function run(target: string, flags: ClusterFlags): Promise<void> {
  const { formatFindings, why } = await import("../operations/why/why.ts");
  await operate(
    flags,
    ({ client, ...common }) => why(client, { ...common, target }),
    (result) => formatFindings(result.findings).join("\n") || `Found nothing that holds up ${result.target}.`,
  );
}

export function addWhyCommand(program: Command): void {
  const command = program
    .command("why <kind/name>")
    .description("Explain why a pod is pending, a rollout is stuck, or a hub placed a workload where it did")
    .action(run);
  withExamples(addClusterFlags(command), ["flotilla why pod/web-0", "flotilla why deployment/web -n shop -o json"]);
}

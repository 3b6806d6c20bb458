import { homedir } from "node:os";
import { join } from "node:path";
import { type Command, Option } from "commander";
import type { ResetOptions } from "../cluster/reset.ts";
import { withExamples } from "./connect.ts";

async function reset(options: ResetOptions): Promise<void> {
  const { resetHost } = await import("../cluster/reset.ts");
  const nodes = await resetHost(options);
  for (const { name, pods } of nodes) {
    for (const pod of pods) console.log(`${name}: removed the containers of ${pod}`);
    console.log(`${name}: no containers, mounts or network rules are left`);
  }
  if (nodes.length === 0)
    console.log(`No node in ${options.dataDir} has run containers, so there is nothing to clear.`);
}

export function addResetCommand(program: Command): void {
  const dataDir = new Option("--data-dir <dir>", "the directory of the cluster or agent, which must not be running");
  const command = program
    .command("reset")
    .description("Clear the containers, mounts and network rules that a crash left on this machine")
    .addOption(dataDir.default(join(homedir(), ".flotilla", "cluster"), "~/.flotilla/cluster"))
    .option("--cri-endpoint <socket>", "the container runtime that was used, if not a private containerd")
    .action(reset);
  withExamples(command, ["sudo flotilla reset", "sudo flotilla reset --data-dir /var/lib/flotilla"]);
}

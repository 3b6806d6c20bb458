import type { Command } from "commander";
import { listOf } from "./flags.ts";
import { runInForeground } from "./foreground.ts";
import { addServerFlags, type ServerFlags } from "./server-flags.ts";

type UpFlags = ServerFlags & { readonly disable?: readonly ("controllers" | "scheduler")[] };

/** Safe to paste into a shell, whatever the path holds. */
export function exportLine(kubeconfigPath: string): string {
  const isPlain = /^[\w./-]+$/.test(kubeconfigPath);
  return `export KUBECONFIG=${isPlain ? kubeconfigPath : `'${kubeconfigPath.replaceAll("'", "'\\''")}'`}`;
}

async function up(flags: UpFlags): Promise<void> {
  await runInForeground(async () => {
    const { openCluster } = await import("../cluster/open-cluster.ts");
    const cluster = await openCluster(flags);
    console.log(`Flotilla is running at ${cluster.connection.server}. Ctrl-C stops it. To use it:\n`);
    console.log(`${exportLine(cluster.kubeconfigPath)}`);
    return cluster;
  });
}

export function addUpCommand(program: Command): void {
  const command = program.command("up").description("Run a cluster in the foreground");
  addServerFlags(command, "cluster")
    .option("--disable <list>", "leave out controllers, the scheduler or both", listOf(["controllers", "scheduler"]))
    .action(up);
}

import type { Command } from "commander";
import type { OpenCluster } from "../cluster/open-cluster.ts";
import { withExamples } from "./connect.ts";
import { addDashboardFlags, type DashboardFlags, reserveDashboard } from "./dashboard.ts";
import { tuneCompiler, withEnoughHeap } from "./engine.ts";
import { listOf } from "./flags.ts";
import { runInForeground } from "./foreground.ts";
import { addHousekeepingFlags } from "./housekeeping-flags.ts";
import { addServerFlags, type ServerFlags } from "./server-flags.ts";

type UpFlags = ServerFlags & DashboardFlags & { readonly disable?: readonly ("controllers" | "scheduler")[] };

/** Safe to paste into a shell, whatever the path holds. */
export function exportLine(kubeconfigPath: string): string {
  const isPlain = /^[\w./-]+$/.test(kubeconfigPath);
  return `export KUBECONFIG=${isPlain ? kubeconfigPath : `'${kubeconfigPath.replaceAll("'", "'\\''")}'`}`;
}

async function printServiceLinks(cluster: OpenCluster): Promise<void> {
  const { awaitServiceLinks } = await import("../cluster/service-links.ts");
  for (const { service, url, isServing } of await awaitServiceLinks(cluster.applied, cluster.informers)) {
    if (cluster.signal.aborted) return;
    console.log(`\nThe Service ${service} ${isServing ? "is ready" : "is not ready yet (see kubectl get pods)"}:\n`);
    console.log(`curl ${url}`);
  }
}

async function up(flags: UpFlags): Promise<void> {
  await runInForeground(async () => {
    const { openCluster } = await import("../cluster/open-cluster.ts");
    const serveDashboard = await reserveDashboard(flags, "flotilla");
    const cluster = await openCluster(flags);
    console.log(`Flotilla is running at ${cluster.connection.server}. Ctrl-C stops it. To use it:\n`);
    console.log(exportLine(cluster.kubeconfigPath));
    serveDashboard(cluster);
    tuneCompiler();
    if (flags.runtime !== "simulated" && flags.nodes > 0) void printServiceLinks(cluster);
    return cluster;
  });
}

export function addUpCommand(program: Command): void {
  const command = program.command("up").description("Run a cluster in the foreground");
  addServerFlags(command, "cluster")
    .option("--keep-pods", "leave containers running on exit, for the next start to adopt")
    .option("--static-pod-dir <dir>", "run the pod manifests in this directory on the first node")
    .option("--disable <list>", "leave out controllers, the scheduler or both", listOf(["controllers", "scheduler"]))
    .action((flags: UpFlags) => withEnoughHeap(flags, () => up(flags)));
  addDashboardFlags(command);
  addHousekeepingFlags(command);
  withExamples(command, [
    "sudo flotilla up",
    "flotilla up --runtime process --apply examples/hello.yaml",
    "flotilla up --runtime simulated --nodes 1000 --store memory --port 0",
  ]);
}

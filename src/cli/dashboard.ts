import type { Command } from "commander";
import type { LaunchedCluster } from "../cluster/launch.ts";
import { systemClock } from "../environment/clock.ts";
import { stderrLogger } from "../environment/log.ts";
import { addKubeconfigFlags, type ClusterFlags, withExamples } from "./connect.ts";
import { wholeNumber } from "./flags.ts";
import { runInForeground } from "./foreground.ts";

/** The flags by which `up` and `hub` control their dashboard. */
export type DashboardFlags = { readonly dashboard: boolean; readonly dashboardPort: number };

type Served = Pick<LaunchedCluster, "clock" | "log" | "signal" | "connection">;

export function addDashboardFlags(command: Command): Command {
  return command
    .option("--dashboard-port <number>", "the dashboard's port on 127.0.0.1; 0 picks a free one", wholeNumber(65535), 0)
    .option("--no-dashboard", "do not serve the dashboard");
}

/** Takes the dashboard's port. The function that it gives serves a cluster there, and prints the link. */
export async function reserveDashboard(flags: DashboardFlags, context: string): Promise<(cluster: Served) => void> {
  if (!flags.dashboard) return () => {};
  const { DashboardListener } = await import("../dashboard/listener.ts");
  const listener = await DashboardListener.reserve(flags.dashboardPort, "--dashboard-port");
  return (cluster) => {
    const { clock, log, signal } = cluster;
    const link = listener.open({ context, clock, log, signal, connection: () => cluster.connection });
    console.log(`\nThe dashboard (this link works once; \`flotilla dashboard\` makes another):\n\n${link}`);
  };
}

async function run(flags: ClusterFlags & { readonly port: number }): Promise<void> {
  const { loadKubeconfig } = await import("../client/kubeconfig.ts");
  const { DashboardListener } = await import("../dashboard/listener.ts");
  const { name, connection, namespace } = await loadKubeconfig(flags);
  const listener = await DashboardListener.reserve(flags.port, "--port");
  await runInForeground(async (signal) => {
    const link = listener.open({
      context: name,
      // A context that names no namespace gives "default", and its user expects to see them all.
      namespace: flags.namespace ?? (namespace === "default" ? undefined : namespace),
      clock: systemClock,
      log: stderrLogger("warn"),
      signal,
      connection: () => connection,
    });
    console.log(`Serving the dashboard of ${connection.server}. Ctrl-C stops it. This link works once:\n\n${link}`);
    // The listener closes with the signal.
    return { stop: async () => {} };
  });
}

export function addDashboardCommand(program: Command): void {
  const command = program
    .command("dashboard")
    .description("Serve the dashboard of any cluster or hub on this machine, as the kubeconfig's user")
    .option("--port <number>", "the port on 127.0.0.1; 0 picks a free one", wholeNumber(65535), 0)
    .action(run);
  withExamples(addKubeconfigFlags(command), ["flotilla dashboard", "flotilla dashboard --context viewer -n shop"]);
}

import type { Command } from "commander";
import { withExamples } from "./connect.ts";
import { addDashboardFlags, type DashboardFlags, reserveDashboard } from "./dashboard.ts";
import { tuneCompiler, withEnoughHeap } from "./engine.ts";
import { durationMs } from "./flags.ts";
import { runInForeground } from "./foreground.ts";
import { addServerFlags, type ServerFlags } from "./server-flags.ts";
import { exportLine } from "./up.ts";

type HubFlags = ServerFlags &
  DashboardFlags & { readonly members?: readonly string[]; readonly failoverAfter?: number | "off" };

async function hub(flags: HubFlags): Promise<void> {
  await runInForeground(async () => {
    const { openHub } = await import("../cluster/hub.ts");
    const serveDashboard = await reserveDashboard(flags, "hub");
    const fleet = await openHub(flags);
    const [first] = fleet.members;
    console.log(`The hub is running at ${fleet.hub.connection.server}. Ctrl-C stops it. To use it:\n`);
    console.log(exportLine(fleet.hub.kubeconfigPath));
    console.log(first ? "kubectl get clusters" : "flotilla join NAME --member-kubeconfig FILE");
    if (first) console.log(`kubectl --context ${first.name} get pods`);
    serveDashboard(fleet.hub);
    tuneCompiler();
    return fleet;
  });
}

export function addHubCommand(program: Command): void {
  const command = program.command("hub").description("Run a fleet's hub in the foreground");
  addServerFlags(command, "hub")
    .option("--members <names>", "start and join these clusters, such as eu,us,ap", (text) =>
      text.split(",").map((name) => name.trim()),
    )
    .option(
      "--failover-after <duration>",
      "move divided replicas off a member that has been down this long, or off (default: 5m)",
      (text) => (text === "off" ? text : durationMs(text)),
    )
    .action((flags: HubFlags) => withEnoughHeap(flags, () => hub(flags)));
  addDashboardFlags(command);
  withExamples(command, [
    "flotilla hub --members eu,us,ap --runtime simulated --apply examples/fleet.yaml",
    "flotilla hub --bind 0.0.0.0 --failover-after 2m",
  ]);
}

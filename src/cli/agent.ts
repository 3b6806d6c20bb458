import { homedir } from "node:os";
import { join } from "node:path";
import { type Command, Option } from "commander";
import type { RemoteAgentOptions } from "../cluster/remote-agent.ts";
import { systemClock } from "../environment/clock.ts";
import { LOG_LEVELS, type LogLevel, stderrLogger } from "../environment/log.ts";
import { systemRandom } from "../environment/random.ts";
import { withExamples } from "./connect.ts";
import { repeated, wholeNumber } from "./flags.ts";
import { runInForeground } from "./foreground.ts";
import { addHousekeepingFlags } from "./housekeeping-flags.ts";

type AgentFlags = RemoteAgentOptions & { readonly logLevel: LogLevel };

async function agent(flags: AgentFlags): Promise<void> {
  await runInForeground(async (signal) => {
    const { startRemoteAgent } = await import("../cluster/remote-agent.ts");
    const environment = { clock: systemClock, random: systemRandom, log: stderrLogger(flags.logLevel) };
    const running = await startRemoteAgent(flags, environment, signal);
    console.log(`The node ${running.name} is running for ${running.server}. Ctrl-C stops it.`);
    return running;
  });
}

export function addAgentCommand(program: Command): void {
  const dataDir = new Option("--data-dir <dir>", "where the node's certificate, images and volumes are kept");
  const runtime = new Option("--runtime <name>", "what runs the pods").choices(["containerd", "process", "simulated"]);
  const command = program
    .command("agent")
    .description("Run one more node of a cluster in the foreground")
    .option("--server <url>", "the cluster's API, such as https://10.0.0.1:6443")
    .addOption(new Option("--token <token>", "from `flotilla token create`; needed only once").env("FLOTILLA_TOKEN"))
    .addOption(new Option("--kubeconfig <file>", "act as its user instead of joining").conflicts(["server", "token"]))
    .option("--context <name>", "the context in that kubeconfig")
    .addOption(dataDir.default(join(homedir(), ".flotilla", "agent"), "~/.flotilla/agent"))
    .option("--node-name <name>", "the default is the host's name")
    .option("--node-ip <address>", "where other machines reach this one; the default is the one that faces the server")
    .option("--node-label <key=value>", "a label of the Node; may be repeated", repeated)
    .option("--port <number>", "the port of the node's own server (10250); 0 picks a free one", wholeNumber(65535))
    .addOption(runtime.default("containerd"))
    .option("--sandbox-image <image>", "the image that holds a pod's namespaces open")
    .option("--cri-endpoint <socket>", "use this container runtime instead of a private containerd")
    .option("--static-pod-dir <dir>", "run the pod manifests in this directory")
    .option("--keep-pods", "leave containers running on exit, for the next start to adopt", true)
    .option("--no-keep-pods", "stop the pods and remove the node's network on exit")
    .addOption(new Option("--log-level <level>", "the least that is logged").choices(LOG_LEVELS).default("warn"))
    .action(agent);
  addHousekeepingFlags(command);
  withExamples(command, [
    "sudo flotilla agent --server https://10.0.0.1:6443 --token TOKEN",
    "flotilla agent --kubeconfig admin.conf --runtime simulated --node-name spare --port 0",
  ]);
}

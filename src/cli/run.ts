import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { type Command, Option } from "commander";
import type { ClusterOptions } from "../cluster/start-cluster.ts";
import { messageOf, systemCodeOf } from "../environment/errors.ts";
import { withExamples } from "./connect.ts";
import { repeated, wholeNumber } from "./flags.ts";

const PASSED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** The exit codes that a shell gives. */
const NOT_FOUND = 127;
const NOT_RUNNABLE = 126;
const SIGNALLED = 128;

async function exitCodeOf([program = "", ...args]: readonly string[], kubeconfigPath: string): Promise<number> {
  const child = spawn(program, args, { stdio: "inherit", env: { ...process.env, KUBECONFIG: kubeconfigPath } });
  for (const signal of PASSED_SIGNALS) process.on(signal, () => child.kill(signal));
  try {
    await once(child, "exit");
    return child.signalCode ? SIGNALLED + constants.signals[child.signalCode] : (child.exitCode ?? 1);
  } catch (error) {
    const isMissing = systemCodeOf(error) === "ENOENT";
    console.error(`flotilla: Cannot run ${program}: ${isMissing ? "there is no such command" : messageOf(error)}.`);
    return isMissing ? NOT_FOUND : NOT_RUNNABLE;
  }
}

async function run(command: readonly string[], flags: ClusterOptions): Promise<void> {
  // A signal during the start must still let the cluster be cleared away.
  let received: (typeof PASSED_SIGNALS)[number] | undefined;
  for (const signal of PASSED_SIGNALS) process.on(signal, () => (received = signal));
  const { startCluster } = await import("../cluster/start-cluster.ts");
  const cluster = await startCluster(flags);
  try {
    process.exitCode = received
      ? SIGNALLED + constants.signals[received]
      : await exitCodeOf(command, cluster.kubeconfigPath);
  } finally {
    await cluster.stop();
  }
}

export function addRunCommand(program: Command): void {
  const runtime = new Option("--runtime <name>", "what runs the pods").choices(["containerd", "process", "simulated"]);
  const command = program
    .command("run")
    .description("Run a command against a throwaway cluster, with KUBECONFIG set, and pass on its exit code")
    .argument("<command...>", "the command, after --")
    .addOption(runtime.default("simulated"))
    .option("--nodes <count>", "0 gives a control plane alone", wholeNumber(), 1)
    .option("--sandbox-image <image>", "the image that holds a pod's namespaces open")
    .option("--apply <path>", "apply a manifest file or a directory of them first; may be repeated", repeated)
    .action(run);
  withExamples(command, ["flotilla run -- kubectl get nodes", "flotilla run --apply config/crd -- go test ./..."]);
}

import { type Command, Option } from "commander";
import { stringifyJson } from "../api/json.ts";
import { Client } from "../client/client.ts";
import { httpTransport } from "../client/http-transport.ts";
import { systemClock } from "../environment/clock.ts";
import { childLifetime } from "../environment/lifetime.ts";
import { startProgress } from "./progress.ts";

export type ClusterFlags = {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  readonly output?: "json";
  readonly dryRun?: boolean;
};

/** What an operation needs from the command line. All but the client can be spread into its options. */
export type Connected = {
  readonly client: Client;
  readonly namespace: string;
  readonly signal: AbortSignal;
  readonly onProgress: (message: string) => void;
};

export function addKubeconfigFlags(command: Command): Command {
  return command
    .option("--kubeconfig <file>", "the kubeconfig to use (default: $KUBECONFIG, or ~/.kube/config)")
    .option("--context <name>", "the context in that kubeconfig (default: its current one)")
    .option("-n, --namespace <name>", "the namespace (default: the context's)");
}

/** The flags of every command that operates a running cluster. */
export function addClusterFlags(command: Command, { writes = false } = {}): Command {
  const output = new Option("-o, --output <format>", "print the result for a program to read").choices(["json"]);
  addKubeconfigFlags(command).addOption(output);
  return writes ? command.option("--dry-run", "check the change with the server, and make none") : command;
}

export function withExamples(command: Command, examples: readonly string[]): Command {
  return command.addHelpText("after", `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`);
}

/** Connects, runs an operation while showing its progress, and prints its result. */
export async function operate<Result>(
  flags: ClusterFlags,
  work: (connected: Connected) => Promise<Result>,
  describe: (result: Result) => string,
): Promise<Result> {
  const { loadKubeconfig } = await import("../client/kubeconfig.ts");
  const { connection, namespace } = await loadKubeconfig(flags);
  const lifetime = childLifetime();
  const { signal } = lifetime;
  const client = new Client(httpTransport(connection, { name: "flotilla", clock: systemClock, signal }));
  const progress = await startProgress();
  const connected = { client, namespace: flags.namespace || namespace, signal, onProgress: progress.show };
  const result = await work(connected).finally(() => {
    progress.stop();
    lifetime.abort();
  });
  console.log(flags.output === "json" ? stringifyJson(result) : describe(result));
  return result;
}

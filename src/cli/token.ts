import { type Command, InvalidArgumentError, Option } from "commander";
import { DAY_MS, parseDurationMs } from "../api/duration.ts";
import type { KubeconfigChoice } from "../client/kubeconfig.ts";
import { systemClock } from "../environment/clock.ts";
import { childLifetime } from "../environment/lifetime.ts";
import type { CreatedToken } from "../operations/token.ts";
import { withExamples } from "./connect.ts";

type TokenFlags = KubeconfigChoice & {
  readonly ttl: number;
  readonly description?: string;
  readonly dryRun?: boolean;
  readonly output?: "json";
};

function timeToLive(text: string): number {
  const ms = parseDurationMs(text);
  if (ms === undefined || ms < 0) throw new InvalidArgumentError("It must be a duration such as 30m or 24h, or 0.");
  return ms;
}

function advice({ token, expires, server }: CreatedToken): string {
  const life = expires === undefined ? "It never expires" : `It expires at ${expires}`;
  if (server) return `${life}. On each machine, as root:\n\nflotilla agent --server ${server} --token ${token}`;
  return `${life}. Other machines cannot reach this cluster's API yet: start it with --bind 0.0.0.0.`;
}

async function create(flags: TokenFlags): Promise<void> {
  const [{ Client }, { httpTransport }, { loadKubeconfig }, { createJoinToken }] = await Promise.all([
    import("../client/client.ts"),
    import("../client/http-transport.ts"),
    import("../client/kubeconfig.ts"),
    import("../operations/token.ts"),
  ]);
  const { connection } = await loadKubeconfig(flags);
  const lifetime = childLifetime();
  const client = new Client(
    httpTransport(connection, { name: "flotilla", clock: systemClock, signal: lifetime.signal }),
  );
  const expiresAtMs = flags.ttl === 0 ? undefined : systemClock.nowMs() + flags.ttl;
  const request = { ...flags, expiresAtMs, caCertificate: connection.caCertificate };
  const created = await createJoinToken(client, request).finally(() => lifetime.abort());
  if (flags.output === "json") return console.log(JSON.stringify(created, undefined, 2));
  // Only the token goes to standard output, so that a script can take it.
  console.log(created.token);
  console.error(flags.dryRun ? "This was a dry run: the token does not work." : advice(created));
}

export function addTokenCommand(program: Command): void {
  const command = program
    .command("token")
    .description("Manage the tokens with which machines join a cluster")
    .command("create")
    .description("Print a new token for `flotilla agent`")
    .option("--kubeconfig <file>", "the default is $KUBECONFIG, or else ~/.kube/config")
    .option("--context <name>", "the context in that kubeconfig")
    .addOption(
      new Option("--ttl <duration>", "how long it works; 0 is for ever").argParser(timeToLive).default(DAY_MS, "24h"),
    )
    .option("--description <text>", "a note that is kept with it")
    .option("--dry-run", "check, but store nothing")
    .addOption(new Option("-o, --output <format>", "print it for a program").choices(["json"]))
    .action(create);
  withExamples(command, ["flotilla token create", "flotilla token create --ttl 10m --description 'rack 2'"]);
}

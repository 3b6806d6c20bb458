import { type Command, InvalidArgumentError, Option } from "commander";
import { Client } from "../client/client.ts";
import { type Connection, httpTransport } from "../client/http-transport.ts";
import { systemClock } from "../environment/clock.ts";
import { UserError } from "../environment/errors.ts";
import { addClusterFlags, type ClusterFlags, operate, withExamples } from "./connect.ts";
import { durationMs } from "./flags.ts";

type HubFlags = ClusterFlags & { readonly karmadaContext?: string };
type MemberFlags = HubFlags & { readonly memberKubeconfig?: string; readonly memberContext?: string };
type JoinFlags = MemberFlags & {
  readonly apiEndpoint?: string;
  readonly provider?: string;
  readonly region?: string;
  readonly zones?: string[];
  readonly labels?: Record<string, string>;
};

function atHub(flags: HubFlags): ClusterFlags {
  return { ...flags, context: flags.karmadaContext ?? flags.context };
}

function outcome(text: string, { dryRun }: HubFlags): string {
  return dryRun ? `${text} (dry run)` : text;
}

function labelPairs(text: string): Record<string, string> {
  const pairs = text.split(",").map((pair) => pair.split("="));
  if (pairs.some((pair) => pair.length !== 2)) throw new InvalidArgumentError("It must be like env=prod,tier=edge.");
  return Object.fromEntries(pairs);
}

/** With only a context, the member is looked for in the hub's kubeconfig. */
async function openMember(
  flags: MemberFlags,
  signal: AbortSignal,
): Promise<{ client: Client; connection: Connection } | undefined> {
  const { memberKubeconfig, memberContext: context } = flags;
  if (memberKubeconfig === undefined && context === undefined) return undefined;
  const { loadKubeconfig } = await import("../client/kubeconfig.ts");
  const { connection } = await loadKubeconfig({ kubeconfig: memberKubeconfig ?? flags.kubeconfig, context });
  return {
    connection,
    client: new Client(httpTransport(connection, { name: "flotilla", clock: systemClock, signal })),
  };
}

async function join(name: string, flags: JoinFlags): Promise<void> {
  const { joinCluster } = await import("../operations/fleet/join.ts");
  await operate(
    atHub(flags),
    async ({ client, ...common }) => {
      const member = await openMember(flags, common.signal);
      if (member === undefined) throw new UserError("Say which cluster to join, with --member-kubeconfig FILE.");
      const { server, serverName, caCertificate: caBundle, insecureSkipVerify } = member.connection;
      if (serverName && !flags.apiEndpoint) {
        throw new UserError(
          "A Cluster cannot hold a tls-server-name. Pass an --api-endpoint that its certificate names.",
        );
      }
      const address = { apiEndpoint: flags.apiEndpoint ?? server, caBundle, insecureSkipVerify };
      return joinCluster(client, member.client, { ...flags, ...common, ...address, name });
    },
    ({ wasMember, apiEndpoint }) =>
      outcome(`cluster/${name} ${wasMember ? "rejoined" : "joined"} at ${apiEndpoint}`, flags),
  );
}

async function unjoin(name: string, flags: MemberFlags & { readonly timeout?: number }): Promise<void> {
  const { unjoinCluster } = await import("../operations/fleet/unjoin.ts");
  const leftover = "\nThe hub's accounts remain in the member's namespace karmada-cluster. Delete it to revoke them.";
  await operate(
    atHub(flags),
    async ({ client, ...common }) => {
      const member = (await openMember(flags, common.signal))?.client;
      return unjoinCluster(client, { ...common, name, member, dryRun: flags.dryRun, timeoutMs: flags.timeout });
    },
    ({ accountsRemoved }) =>
      outcome(`cluster/${name} unjoined`, flags) + (accountsRemoved || flags.dryRun ? "" : leftover),
  );
}

async function status(flags: HubFlags): Promise<void> {
  const { fleetStatus, formatStatus } = await import("../operations/fleet/status.ts");
  await operate(atHub(flags), ({ client }) => fleetStatus(client, { namespace: flags.namespace }), formatStatus);
}

async function cordon(name: string, cordoned: boolean, flags: HubFlags): Promise<void> {
  const { setCordon } = await import("../operations/fleet/cordon.ts");
  const state = cordoned ? "cordoned" : "uncordoned";
  await operate(
    atHub(flags),
    ({ client }) => setCordon(client, { name, cordoned, dryRun: flags.dryRun }),
    ({ changed }) => outcome(`cluster/${name} ${changed ? "" : "already "}${state}`, flags),
  );
}

function hubCommand(program: Command, usage: string, description: string, { writes = true } = {}): Command {
  const alias = new Option("--karmada-context <name>", "karmadactl's name for --context").conflicts("context");
  return addClusterFlags(program.command(usage).description(description), { writes }).addOption(alias);
}

function withMemberFlags(command: Command): Command {
  return command
    .option("--member-kubeconfig <file>", "an administrator's kubeconfig for the member; it is not stored")
    .option("--member-context <name>", "the member's context (default: that kubeconfig's current one)");
}

export function addFleetCommands(program: Command): void {
  const joining = withMemberFlags(hubCommand(program, "join <name>", "Add a cluster to a fleet"))
    .option("--api-endpoint <url>", "where the hub reaches the member (default: the server in its kubeconfig)")
    .option("--provider <name>", "who hosts it, for policies to select and spread by")
    .option("--region <name>", "its region")
    .option("--zones <names>", "its zones, separated by commas", (text) => text.split(","))
    .option("--labels <pairs>", "its labels, such as env=prod,tier=edge", labelPairs)
    .action(join);
  withExamples(joining, ["flotilla join eu --member-kubeconfig eu.kubeconfig --region europe"]);

  const leaving = withMemberFlags(hubCommand(program, "unjoin <name>", "Move a member's workloads away and remove it"))
    .option("--timeout <duration>", "stop waiting after this long; 0 sets no limit (default: 5m)", durationMs)
    .action(unjoin);
  withExamples(leaving, ["flotilla unjoin eu --member-kubeconfig eu.kubeconfig"]);

  const about = "Show a fleet's clusters, and each workload's replicas in them (in all namespaces, without -n)";
  withExamples(hubCommand(program, "status", about, { writes: false }).action(status), ["flotilla status -n shop"]);

  const closing = hubCommand(program, "cordon <cluster>", "Keep new replicas out of a member; those it has stay");
  withExamples(closing, ["flotilla cordon eu"]).action((name, flags) => cordon(name, true, flags));
  const opening = hubCommand(program, "uncordon <cluster>", "Let a member take new replicas again");
  withExamples(opening, ["flotilla uncordon eu"]).action((name, flags) => cordon(name, false, flags));
}

import type { Command } from "commander";
import { UserError } from "../environment/errors.ts";
import type { DrainNodeResult } from "../operations/drain/node.ts";
import type { DrainClusterResult } from "../operations/fleet/drain.ts";
import { addClusterFlags, type ClusterFlags, operate, withExamples } from "./connect.ts";
import { durationMs } from "./flags.ts";

export type DrainFlags = ClusterFlags & {
  readonly timeout?: number;
  readonly strict?: boolean;
  readonly deleteVolumeData?: boolean;
};

/** By the kind in `KIND/NAME`. */
const DRAINS = new Map<string, (name: string, flags: DrainFlags) => Promise<void>>([
  ["node", runOnNode],
  ["nodes", runOnNode],
  ["no", runOnNode],
  ["cluster", runOnCluster],
  ["clusters", runOnCluster],
]);

/** The worst news comes first. */
const SECTIONS = [
  {
    action: "interrupt",
    planned: "Cannot be replaced first, and would be evicted",
    done: "Evicted without a replacement first",
  },
  { action: "replace", planned: "Would be replaced, then evicted", done: "Replaced, then evicted" },
  { action: "evict", planned: "Would be evicted, and serve nobody", done: "Evicted, and served nobody" },
  { action: "stay", planned: "Would stay", done: "Left on the node" },
];

function describe({ node, pods }: DrainNodeResult, { dryRun }: DrainFlags): string {
  const lines = SECTIONS.flatMap(({ action, planned, done }) => {
    const members = pods.filter((pod) => pod.action === action).map(({ pod, reason }) => `  ${pod}: ${reason}`);
    return members.length > 0 ? [`${dryRun ? planned : done}:`, ...members] : [];
  });
  const outcome = dryRun
    ? `Would cordon and drain ${node}.`
    : `Drained ${node}. \`kubectl uncordon ${node}\` lets pods back on.`;
  return [...lines, outcome].join("\n");
}

async function runOnNode(node: string, flags: DrainFlags): Promise<void> {
  const { drainNode } = await import("../operations/drain/node.ts");
  // A spinner would write over these lines.
  const onWarning = (line: string): void => console.error(line);
  const options = { node, strict: flags.strict, dryRun: flags.dryRun, timeoutMs: flags.timeout, onWarning };
  await operate(
    flags,
    ({ client, ...common }) => drainNode(client, { ...options, ...common }),
    (result) => describe(result, flags),
  );
}

const CLUSTER_SECTIONS = [
  { action: "interrupt", planned: "Cannot be replaced first, and would be stopped", done: "Stopped, then replaced" },
  { action: "move", planned: "Would be replaced, then removed", done: "Replaced, then removed" },
  { action: "remove", planned: "Would be removed, with no new copy", done: "Removed, with no new copy" },
  { action: "stay", planned: "Would stay", done: "Left in the cluster" },
];

function describeCluster({ cluster, workloads }: DrainClusterResult, { dryRun }: DrainFlags): string {
  const lines = CLUSTER_SECTIONS.flatMap(({ action, planned, done }) => {
    const members = workloads.filter((each) => each.action === action);
    const entries = members.map(({ workload, reason }) => `  ${workload}: ${reason}`);
    return entries.length > 0 ? [`${dryRun ? planned : done}:`, ...entries] : [];
  });
  const outcome = dryRun
    ? `Would cordon and drain ${cluster}.`
    : `Drained ${cluster}. \`flotilla uncordon ${cluster}\` lets workloads back in.`;
  return [...lines, outcome].join("\n");
}

async function runOnCluster(cluster: string, flags: DrainFlags): Promise<void> {
  const { drainCluster } = await import("../operations/fleet/drain.ts");
  const { strict, deleteVolumeData, dryRun, timeout: timeoutMs } = flags;
  const onWarning = (line: string): void => console.error(line);
  const options = { cluster, strict, deleteVolumeData, dryRun, timeoutMs, onWarning };
  await operate(
    flags,
    ({ client, ...common }) => drainCluster(client, { ...options, ...common }),
    (result) => describeCluster(result, flags),
  );
}

function run(target: string, flags: DrainFlags): Promise<void> {
  const [kind = "", name, ...rest] = target.split("/");
  const drain = DRAINS.get(kind.toLowerCase());
  if (drain === undefined || !name || rest.length > 0)
    throw new UserError(`Cannot drain "${target}": give node/NAME or cluster/NAME.`);
  return drain(name, flags);
}

export function addDrainCommand(program: Command): void {
  const command = program
    .command("drain <kind/name>")
    .description("Cordon a node, or a member of a fleet, and move its work off, replacements first")
    .option("--timeout <duration>", "give up after this long; 0 sets no limit (default: 5m)", durationMs)
    .option("--strict", "change nothing if something cannot be replaced first")
    .option("--delete-volume-data", "drain a cluster even though the volume claims that leave it are deleted")
    .action(run);
  withExamples(addClusterFlags(command, { writes: true }), [
    "flotilla drain node/node-1 --dry-run",
    "flotilla drain node/node-1 --timeout 10m",
    "flotilla drain cluster/eu --dry-run",
    "flotilla drain cluster/eu --context hub",
  ]);
}

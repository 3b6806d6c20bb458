/** Drains a member. The command only checks, sets a taint and watches, so the drain goes on if it is interrupted. */
import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { executionNamespace } from "../../api/fleet/names.ts";
import { type Binding, ClusterResourceBindings, ResourceBindings, Works } from "../../api/fleet/work.ts";
import { isBeingDeleted, keyOf } from "../../api/object.ts";
import type { Client } from "../../client/client.ts";
import { UserError } from "../../environment/errors.ts";
import { DRAIN, isDraining } from "../../fleet/draining.ts";
import { bindingKeyOf } from "../../fleet/marks.ts";
import { isReady } from "../../fleet/members/condition.ts";
import { holdingsOf } from "../../fleet/scheduling/holdings.ts";
import { runsPods } from "../../fleet/templates/workloads.ts";
import { findCondition } from "../../rules/conditions.ts";
import { announce, recordEvent } from "../drain/run.ts";
import { type Holdup, Operation } from "../operation.ts";
import type { OperationOptions } from "../options.ts";
import { counted, someOf } from "../wording.ts";
import { copiesOf } from "./copies.ts";
import { CORDON, isCordoned } from "./cordon.ts";
import { type DrainStep, departing, planClusterDrain, workloadTitle } from "./drain-plan.ts";
import { requireCluster } from "./members.ts";

export type DrainClusterOptions = OperationOptions & {
  readonly cluster: string;
  /** Refuses, before any change, if a workload cannot be replaced first. */
  readonly strict?: boolean;
  /** Without it, a drain that would delete a volume claim is refused. */
  readonly deleteVolumeData?: boolean;
  /** The default is five minutes, and 0 sets no limit. */
  readonly timeoutMs?: number;
  readonly dryRun?: boolean;
  /** Is told of each workload that cannot be replaced first, before anything changes. The default is `onProgress`. */
  readonly onWarning?: (message: string) => void;
};

export type DrainClusterResult = { readonly cluster: string; readonly workloads: readonly DrainStep[] };

function interruptionsIn(steps: readonly DrainStep[]): string[] {
  const interrupted = steps.filter(({ action }) => action === "interrupt");
  return interrupted.map(({ workload, reason }) => `${workload} cannot be replaced first: ${reason}`);
}

function objectionsTo(steps: readonly DrainStep[], { strict, deleteVolumeData }: DrainClusterOptions): string[] {
  const blocked = steps.filter(({ action }) => action === "blocked");
  const claims = deleteVolumeData ? [] : steps.filter(({ losesData }) => losesData);
  return [
    ...blocked.map(({ workload, reason }) => `${workload} has nowhere to go: ${reason}`),
    ...claims.map(
      ({ workload }) => `${workload} would be deleted, and its data does not move (--delete-volume-data allows it)`,
    ),
    ...(strict ? interruptionsIn(steps) : []),
  ];
}

function drained(cluster: Cluster): Cluster {
  const added = [...(isCordoned(cluster) ? [] : [CORDON]), ...(isDraining(cluster) ? [] : [DRAIN])];
  return { ...cluster, spec: { ...cluster.spec, taints: [...(cluster.spec.taints ?? []), ...added] } };
}

/** Why a copy is still in a member that is being drained. */
export function departureHoldup(binding: Binding, cluster: string): string {
  const { placement, resource, clusters: targets = [] } = binding.spec;
  const scheduled = findCondition(binding.status?.conditions, "Scheduled");
  if (placement === undefined) return "it stays until the workloads that need it have left";
  if (scheduled?.status === "False") return `it has nowhere to go: ${scheduled.message}`;
  if (targets.some(({ name }) => name === cluster)) return "it has not been evicted yet";
  const unready = copiesOf(binding)
    .filter(
      ({ isAssigned, assigned, ready, report }) => isAssigned && (ready < assigned || report?.health !== "Healthy"),
    )
    .map(({ cluster: name, assigned, ready }) =>
      assigned > ready ? `${name} has ${ready} of ${assigned} ready` : `its copy in ${name} is not healthy`,
    );
  return unready.join(", ") || (runsPods(resource) ? "it is being removed" : "it stays until the pods have left");
}

async function untilEmpty(operation: Operation, name: string, timeoutMs: number | undefined): Promise<void> {
  const [clusters, works, ...scopes] = await Promise.all([
    operation.watch(Clusters, { fieldSelector: `metadata.name=${name}` }),
    operation.watch(Works, { namespace: executionNamespace(name) }),
    operation.watch(ResourceBindings),
    operation.watch(ClusterResourceBindings),
  ]);
  await operation.until((): Holdup | undefined => {
    const cluster = clusters.get(name);
    if (cluster === undefined) return undefined;
    if (!isDraining(cluster)) throw new UserError(`${name} was uncordoned, which ended the drain.`);
    const bindings = scopes.flatMap((scope) => scope.list());
    const left = departing(bindings, name);
    if (left.length > 0) {
      const details = (): string[] => [
        ...left.map((binding) => `${workloadTitle(binding)}: ${departureHoldup(binding, name)}`),
        `The hub carries on, and removes nothing that is not replaced. \`flotilla uncordon ${name}\` ends the drain.`,
      ];
      return { summary: `waiting for ${someOf(left.map(workloadTitle))} to leave ${name}`, details };
    }
    // A member that is down loses its copies when it returns.
    if (!isReady(cluster)) return undefined;
    const held = new Set(bindings.filter((binding) => holdingsOf(binding).has(name)).map(keyOf));
    const going = works
      .list()
      .filter((work) => bindingKeyOf(work) !== undefined && !held.has(bindingKeyOf(work) ?? ""));
    return going.length > 0 ? { summary: `removing ${counted(going.length, "object")} from ${name}` } : undefined;
  }, timeoutMs);
}

/** Cordons a member and moves its workloads off, replacements first. It changes nothing if one has nowhere to go. */
export async function drainCluster(hub: Client, options: DrainClusterOptions): Promise<DrainClusterResult> {
  const { cluster: name, dryRun, onProgress, onWarning = onProgress } = options;
  const cluster = await requireCluster(hub, name);
  const [fleet, ...scopes] = await Promise.all([
    hub.list(Clusters),
    hub.list(ResourceBindings),
    hub.list(ClusterResourceBindings),
  ]);
  const bindings = scopes.flatMap(({ items }) => items).filter((binding) => !isBeingDeleted(binding));
  const workloads = planClusterDrain(cluster, fleet.items, bindings);
  const objections = objectionsTo(workloads, options);

  await Operation.run(hub, options, async (operation) => {
    if (objections.length > 0) {
      const event = `Refused to drain ${name}: ${someOf(objections)}`;
      if (!dryRun) await recordEvent(operation, cluster, "DrainRefused", event, "Warning");
      throw new UserError([`Cannot drain ${name}, so nothing was changed.`, ...objections].join("\n  "));
    }
    if (!dryRun) for (const line of interruptionsIn(workloads)) onWarning?.(line);
    await hub.modify(Clusters, { name }, drained, { dryRun });
    if (dryRun) return;
    await announce({ operation }, cluster, "DrainStarted", `Cordoned ${name}`);
    await untilEmpty(operation, name, options.timeoutMs);
    await recordEvent(operation, cluster, "DrainFinished", `Drained ${name}`);
  });
  return { cluster: name, workloads };
}

import { keyOf } from "../../api/object.ts";
import { formatTime } from "../../api/time.ts";
import { type Node, Nodes, type Pod } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import type { Client } from "../../client/client.ts";
import { messageOf, UserError } from "../../environment/errors.ts";
import { DRAIN_ID } from "../../rules/guards.ts";
import { type Holdup, Operation } from "../operation.ts";
import type { OperationOptions } from "../options.ts";
import { someOf } from "../wording.ts";
import { Evictor } from "./evictions.ts";
import { Handover, untilEvictionsNoticed } from "./handover.ts";
import { ignoresCordon, planDrain, type Step } from "./plan.ts";
import { annotated, announce, combined, type DrainRun } from "./run.ts";
import { endSurge, isMarkedBy } from "./surge.ts";
import { watchCluster } from "./view.ts";

export type DrainNodeOptions = OperationOptions & {
  readonly node: string;
  /** Refuses, before any change, if a pod cannot be replaced first. */
  readonly strict?: boolean;
  /** The default is five minutes, and 0 sets no limit. */
  readonly timeoutMs?: number;
  readonly dryRun?: boolean;
  /** Is told of each pod that cannot be replaced first, before anything changes. The default is `onProgress`. */
  readonly onWarning?: (message: string) => void;
};

export type DrainNodeResult = {
  readonly node: string;
  /** `pod` is `namespace/name`. */
  readonly pods: readonly { readonly pod: string; readonly action: Step["action"]; readonly reason: string }[];
};

/** How long a scheduler may take to see a cordon. */
const CORDON_DELAY_MS = 5000;

/** Cordons a node and moves its pods off, replacements first. The node stays cordoned, whatever the outcome. */
export async function drainNode(client: Client, options: DrainNodeOptions): Promise<DrainNodeResult> {
  const { node: name, strict, dryRun } = options;
  const found = await client.get(Nodes, { name });
  const steps = await Operation.run(client, options, async (operation) => {
    const view = await watchCluster(operation);
    const planned = planDrain(view, { node: name, id: drainIdOf(found) }, view.podsOn(name));
    if (strict) refuseInterruptions(name, planned);
    if (!dryRun) nameInterruptions(planned, options);

    operation.signal.throwIfAborted();
    const node = await client.modify(Nodes, { name }, cordoned, { dryRun });
    if (dryRun) return planned;
    const run = { operation, view, node: name, id: drainIdOf(node) ?? "" };
    await announce(run, node, "DrainStarted", `Cordoned ${name}`);
    try {
      const done = await empty(run, planned, options);
      await tidyUp(run);
      await announce(run, node, "DrainFinished", `Drained ${name}`);
      return done;
    } catch (error) {
      if (!operation.signal.aborted) await giveUp(run, node, error);
      throw error;
    }
  });
  return { node: name, pods: steps.map(({ pod, action, reason }) => ({ pod: keyOf(pod), action, reason })) };
}

function drainIdOf(node: Node): string | undefined {
  return own(node.metadata.annotations, DRAIN_ID);
}

/** A killed drain has left its id here, by which this run knows the replicas that it added. */
function cordoned(node: Node): Node {
  const id = drainIdOf(node) ?? `${node.metadata.name}@${node.metadata.resourceVersion}`;
  return annotated({ ...node, spec: { ...node.spec, unschedulable: true } }, DRAIN_ID, id);
}

function interruptionsIn(steps: readonly Step[]): string[] {
  return steps
    .filter(({ action }) => action === "interrupt")
    .map(({ pod, reason }) => `${keyOf(pod)} cannot be replaced first: ${reason}`);
}

function refuseInterruptions(node: string, steps: readonly Step[]): void {
  const lines = interruptionsIn(steps);
  if (lines.length > 0) throw new UserError([`Did not drain ${node}, because of --strict.`, ...lines].join("\n  "));
}

function nameInterruptions(steps: readonly Step[], { onProgress, onWarning = onProgress }: DrainNodeOptions): void {
  for (const line of interruptionsIn(steps)) onWarning?.(line);
}

/** Resolves, with every step taken, once the pods have gone. */
async function empty(run: DrainRun, planned: readonly Step[], options: DrainNodeOptions): Promise<Step[]> {
  const { operation, view, node } = run;
  const evictor = new Evictor(run);
  const steps = [...planned];
  const handovers = handoversFor(run, evictor, planned);
  const createdBy = formatTime(operation.clock.nowMs() + CORDON_DELAY_MS);
  const isOlderThanCordon = (pod: Pod): boolean => (pod.metadata.creationTimestamp ?? "") <= createdBy;

  /** Pods that were being scheduled as the cordon went up. Those that get past it would keep coming for ever. */
  function planLateArrivals(): void {
    const known = new Set(steps.map(({ pod }) => pod.metadata.uid));
    const late = view
      .podsOn(node)
      .filter((pod) => !known.has(pod.metadata.uid) && isOlderThanCordon(pod) && !ignoresCordon(pod, view));
    if (late.length === 0) return;
    const more = planDrain(view, run, late);
    if (options.strict) refuseInterruptions(node, more);
    nameInterruptions(more, options);
    steps.push(...more);
    handovers.push(...handoversFor(run, evictor, more));
  }

  // The pods that lose service go last, so that they neither take the replacements' room nor go in vain.
  await operation.until(async (nowMs) => {
    const holdups: (Holdup | undefined)[] = [];
    for (const handover of handovers) holdups.push(await handover.advance(nowMs));
    if (holdups.some(Boolean)) return combined(holdups);
    const count = handovers.length;
    planLateArrivals();
    if (handovers.length > count) return { summary: "more pods have arrived", recheckAtMs: nowMs };
    const leaving = steps.filter(({ action, pod }) => action !== "stay" && view.currentPod(pod));
    for (const step of leaving) holdups.push(await evictor.evict(step));
    const names = leaving.map(({ pod }) => keyOf(pod));
    return combined(holdups) ?? (names.length > 0 ? { summary: `waiting for ${someOf(names)} to stop` } : undefined);
  }, options.timeoutMs);
  return steps;
}

function handoversFor(run: DrainRun, evictor: Evictor, steps: readonly Step[]): Handover[] {
  const replacements = steps.filter((step) => step.action === "replace");
  const owners = new Map(replacements.map(({ owner }) => [owner.object.metadata.uid, owner]));
  return [...owners].map(([uid, owner]) => {
    const ownSteps = replacements.filter((step) => step.owner.object.metadata.uid === uid);
    return new Handover(run, evictor, owner, ownSteps);
  });
}

/** Takes away whatever replicas this run or a killed one has left. The node's id goes last, since it finds them. */
async function tidyUp(run: DrainRun): Promise<void> {
  const { client, signal } = run.operation;
  for (const owner of await run.view.listOwners()) {
    if (!isMarkedBy(run, owner.object)) continue;
    await untilEvictionsNoticed(run, owner);
    await endSurge(run, owner);
  }
  signal.throwIfAborted();
  await client.modify(Nodes, { name: run.node }, (node) => annotated(node, DRAIN_ID, undefined));
}

async function giveUp(run: DrainRun, node: Node, cause: unknown): Promise<void> {
  try {
    await tidyUp(run);
    const [headline] = messageOf(cause).split("\n");
    await announce(
      run,
      node,
      "DrainFailed",
      `Gave up, leaving ${run.node} cordoned and no extra replicas: ${headline}`,
      "Warning",
    );
  } catch (error) {
    run.operation.report(`Could not take the extra replicas away (${messageOf(error)}). Run the drain again.`);
  }
}

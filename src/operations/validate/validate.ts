import { ApiError } from "../../api/errors.ts";
import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { type Node, Nodes } from "../../api/types/core-v1.ts";
import type { Client } from "../../client/client.ts";
import { ConnectionError } from "../../client/http-transport.ts";
import { systemClock } from "../../environment/clock.ts";
import type { Informer } from "../../reconcile/informer.ts";
import { findCondition } from "../../rules/conditions.ts";
import { isHub, memberClient } from "../hub.ts";
import { Operation } from "../operation.ts";
import type { OperationOptions } from "../options.ts";
import { detailed } from "../wording.ts";
import { controlPlaneProblems, NodeProbes } from "./health.ts";
import { type Expectations, isNodeReady, judgeNodes, type ValidateResult, worstOf } from "./verdict.ts";

export type ValidateOptions = Omit<OperationOptions, "namespace"> &
  Expectations & {
    /** How long to wait for the cluster to become healthy. The default is a minute, and 0 sets no limit. */
    readonly timeoutMs?: number;
  };

const DEFAULT_TIMEOUT_MS = 60_000;
/** Nodes are watched, but health endpoints can only be asked again. */
const RETRY_MS = 1000;

function broken(problems: readonly string[]): ValidateResult {
  return { verdict: "broken", problems, notes: [], nodes: [] };
}

/** Resolves as soon as the cluster is healthy, or else at the timeout with what is wrong. */
export async function validate(client: Client, options: ValidateOptions = {}): Promise<ValidateResult> {
  const { clock = systemClock, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const deadlineMs = timeoutMs > 0 ? clock.nowMs() + timeoutMs : Number.POSITIVE_INFINITY;
  return Operation.run(client, options, (operation) => {
    const checkCluster = clusterCheck(operation, options, deadlineMs);
    let isFleet: boolean | undefined;
    return untilHealthy(operation, deadlineMs, async () => {
      isFleet ??= await isHub(client);
      return isFleet ? checkHub(operation, options, deadlineMs) : checkCluster();
    });
  });
}

async function untilHealthy(
  operation: Operation,
  deadlineMs: number,
  check: () => Promise<ValidateResult>,
): Promise<ValidateResult> {
  for (;;) {
    let isHopeless = false;
    const result = await check().catch((error: unknown) => {
      if (!(error instanceof ApiError || error instanceof ConnectionError)) throw error;
      // A server that is starting may well be unreachable, but waiting does not mend credentials.
      isHopeless = error instanceof ApiError && error.code === 401;
      return broken([error.message]);
    });
    operation.signal.throwIfAborted();
    const nowMs = operation.clock.nowMs();
    if (result.verdict === "healthy" || isHopeless || nowMs >= deadlineMs) return result;
    if (result.problems.length > 0) operation.report(`Waiting: ${result.problems.join("; ")}`);
    await operation.pause(Math.min(nowMs + RETRY_MS, deadlineMs));
  }
}

function clusterCheck(operation: Operation, wanted: Expectations, deadlineMs: number): () => Promise<ValidateResult> {
  const probes = new NodeProbes(operation);
  let informer: Informer<Node> | undefined;
  return async () => {
    informer ??= await operation.watch(Nodes);
    const nodes = informer.list();
    const ready = nodes.filter(isNodeReady).map(({ metadata }) => metadata.name);
    const [problems] = await Promise.all([controlPlaneProblems(operation), probes.refresh(ready, deadlineMs)]);
    const result = judgeNodes(nodes, (name) => probes.problemOf(name), wanted);
    return problems.length > 0 ? { ...result, verdict: "broken", problems: [...problems, ...result.problems] } : result;
  };
}

/** A hub has no nodes. What is expected of nodes is expected of each member. */
async function checkHub(operation: Operation, options: ValidateOptions, deadlineMs: number): Promise<ValidateResult> {
  const { items } = await operation.client.list(Clusters);
  const members = await Promise.all(items.map((member) => validateMember(operation, member, options, deadlineMs)));
  const problems = [
    ...(await controlPlaneProblems(operation)),
    ...(items.length > 0 ? [] : ["the hub has no members"]),
  ];
  const verdict = problems.length > 0 ? "broken" : worstOf(members.map((member) => member.verdict));
  return { verdict, problems, notes: [], nodes: [], members };
}

async function validateMember(
  { client: hub, signal }: Operation,
  { metadata: { name } }: Cluster,
  options: ValidateOptions,
  deadlineMs: number,
): Promise<ValidateResult & { readonly name: string }> {
  const client = memberClient(hub, name);
  const onProgress = (message: string): void => options.onProgress?.(`${name}: ${message}`);
  const result = await Operation.run(client, { clock: options.clock, signal, onProgress }, (operation) => {
    const checkCluster = clusterCheck(operation, options, deadlineMs);
    return untilHealthy(operation, deadlineMs, async () => {
      const checked = await checkCluster();
      const ready = findCondition((await hub.get(Clusters, { name })).status?.conditions, "Ready");
      if (ready?.status === "True") return checked;
      const problem = detailed("the hub does not count it as Ready", ready?.message);
      return { ...checked, verdict: "broken", problems: [problem, ...checked.problems] };
    });
  });
  return { name, ...result };
}

/** The `metrics.k8s.io` API, on which `kubectl top` and autoscaling rest. Elsewhere metrics-server provides it. */
import { matchesRequirements, parseLabelSelector } from "../../api/labels.ts";
import { type KubeObject, keyOf } from "../../api/object.ts";
import { Quantity } from "../../api/quantity.ts";
import { type ResourceType, resourceType } from "../../api/resource-type.ts";
import { duration, kindSchema, listOf, mapOf, quantity, string, struct, time } from "../../api/schema/build.ts";
import { formatTime } from "../../api/time.ts";
import { Nodes, Pods } from "../../api/types/core-v1.ts";
import { ClusterRoles } from "../../api/types/rbac-v1.ts";
import { type Column, nameColumn } from "../columns.ts";
import type { RequestContext, ServerContext } from "../context.ts";
import { defineResource, type Resource } from "../resource.ts";
import type { NodeUsage, PodUsage, Sampled, UsageList, UsageSource } from "./usage-source.ts";

type NodeMetrics = KubeObject & Sampled & { readonly usage: UsageList };
type PodMetrics = KubeObject & PodUsage;

const GROUP = { group: "metrics.k8s.io", version: "v1beta1" };
const NodeMetricsType = resourceType<NodeMetrics>({
  ...GROUP,
  kind: "NodeMetrics",
  plural: "nodes",
  namespaced: false,
});
const PodMetricsType = resourceType<PodMetrics>({ ...GROUP, kind: "PodMetrics", plural: "pods", namespaced: true });
/** At most this many nodes are asked at once. */
const NODES_AT_ONCE = 100;

/** The pods or nodes that a request is about, so that no other node has to be asked. */
function subjectsOf<T extends KubeObject>(type: ResourceType<T>, { server, request }: RequestContext): T[] {
  const { namespace, name, options } = request;
  if (name) return [server.reader.get(type, { namespace, name })].filter((found) => found !== undefined);
  const requirements = parseLabelSelector(options.labelSelector ?? "");
  return server.reader
    .list(type, namespace)
    .filter(({ metadata }) => matchesRequirements(requirements, metadata.labels));
}

async function usageByNode(
  source: UsageSource,
  names: readonly string[],
  { server }: RequestContext,
): Promise<Map<string, NodeUsage | undefined>> {
  const usages = new Map<string, NodeUsage | undefined>();
  const waiting = new Set(names).values();
  const askInTurn = async (): Promise<void> => {
    for (const name of waiting) {
      const node = server.reader.get(Nodes, { name });
      if (node !== undefined) usages.set(name, await source.of(node));
    }
  };
  await Promise.all(Array.from({ length: Math.min(names.length, NODES_AT_ONCE) }, askInTurn));
  return usages;
}

function headOf(
  { apiVersion, kind }: ResourceType<unknown>,
  subject: KubeObject,
  { server }: RequestContext,
): KubeObject {
  const { name, namespace, uid, labels } = subject.metadata;
  return {
    kind,
    apiVersion,
    metadata: { name, namespace, uid, creationTimestamp: formatTime(server.clock.nowMs()), labels },
  };
}

function columnsOf<T extends KubeObject & Sampled>(usagesOf: (metrics: T) => readonly UsageList[]): Column<T>[] {
  const sumOf = (name: keyof UsageList): Column<T> => ({
    name,
    format: "quantity",
    cell: (metrics) =>
      String(
        usagesOf(metrics)
          .map((usage) => Quantity.parse(usage[name]))
          .reduce((a, b) => a.add(b)),
      ),
  });
  return [
    nameColumn,
    sumOf("cpu"),
    sumOf("memory"),
    { name: "Window", format: "duration", cell: ({ window }) => window },
  ];
}

/** Lets those who may view a namespace see what its pods use. */
export async function ensureMetricsRole(server: ServerContext): Promise<void> {
  const metadata = {
    name: "flotilla:metrics-reader",
    labels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" },
  };
  const rules = [{ verbs: ["get", "list", "watch"], apiGroups: [GROUP.group], resources: ["pods", "nodes"] }];
  await server.transact((transaction) => {
    if (transaction.peek(ClusterRoles, metadata) === undefined) transaction.put(ClusterRoles, { metadata, rules });
  });
}

export function metricsResources(source: UsageSource): Resource[] {
  const sampled = { timestamp: time, window: duration };
  const usage = mapOf(quantity);

  async function listNodes(context: RequestContext): Promise<NodeMetrics[]> {
    const nodes = subjectsOf(Nodes, context);
    const usages = await usageByNode(
      source,
      nodes.map(({ metadata }) => metadata.name),
      context,
    );
    return nodes.flatMap((node) => {
      const measured = usages.get(node.metadata.name)?.node;
      return measured ? [{ ...headOf(NodeMetricsType, node, context), ...measured }] : [];
    });
  }

  async function listPods(context: RequestContext): Promise<PodMetrics[]> {
    const pods = subjectsOf(Pods, context);
    const usages = await usageByNode(
      source,
      pods.flatMap(({ spec }) => spec.nodeName ?? []),
      context,
    );
    return pods.flatMap((pod) => {
      const measured = usages.get(pod.spec.nodeName ?? "")?.pods.get(keyOf(pod));
      return measured ? [{ ...headOf(PodMetricsType, pod, context), ...measured }] : [];
    });
  }

  return [
    defineResource<NodeMetrics>({
      type: NodeMetricsType,
      singular: "",
      schema: kindSchema({ ...sampled, usage }, "What a node has used lately."),
      columns: columnsOf((metrics) => [metrics.usage]),
      handlers: { list: listNodes },
    }),
    defineResource<PodMetrics>({
      type: PodMetricsType,
      singular: "",
      schema: kindSchema(
        { ...sampled, containers: listOf(struct({ name: string, usage })) },
        "What a pod's containers have used lately.",
      ),
      columns: columnsOf(({ containers }) => containers.map((container) => container.usage)),
      handlers: { list: listPods },
    }),
  ];
}

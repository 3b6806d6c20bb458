import { keyOf } from "../../api/object.ts";
import { type Node, Nodes, type Service, Services } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, event, updateStatus, warning } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { findCondition } from "../../rules/conditions.ts";

type Observed = {
  readonly service: Service;
  /** Every Flotilla node that runs pods. */
  readonly nodes: readonly Node[];
  /** The other load balancers that want one of its ports. */
  readonly rivals: readonly Service[];
  readonly apiPort: number;
};

const ALL = "all";
const EXCLUDED_LABEL = "node.kubernetes.io/exclude-from-external-load-balancers";
const NODE_AGENT_PORT = 10_250;
const SSH_PORT = 22;
/** The status lists no more nodes than this. */
const MAX_ADDRESSES = 16;

function runtimeOf({ metadata }: Node): string | undefined {
  return metadata.labels?.["flotilla.dev/runtime"];
}

function isOurs({ spec }: Service): boolean {
  return spec.type === "LoadBalancer" && spec.loadBalancerClass === undefined;
}

function portsOf({ spec }: Service): string[] {
  return (spec.ports ?? []).map(({ port, protocol = "TCP" }) => `${port}/${protocol}`);
}

const byPort: Indexer<Service> = (service) => (isOurs(service) ? [ALL, ...portsOf(service)] : []);
const thatRunPods: Indexer<Node> = (node) => (["containerd", "process"].includes(runtimeOf(node) ?? "") ? [ALL] : []);

function addressOf(node: Node | undefined): string | undefined {
  if (node === undefined || thatRunPods(node).length === 0) return undefined;
  const isReady = findCondition(node.status?.conditions, "Ready")?.status === "True";
  if (!isReady || node.metadata.labels?.[EXCLUDED_LABEL] !== undefined) return undefined;
  return node.status?.addresses?.find(({ type }) => type === "InternalIP")?.address;
}

function ingressOf({ status }: Service): (string | undefined)[] {
  return (status?.loadBalancer?.ingress ?? []).map(({ ip }) => ip);
}

/** Whoever has a port keeps it. Otherwise it goes to the older. The least rank wins. */
function rankOf(service: Service): string {
  return `${ingressOf(service).length > 0 ? 0 : 1} ${service.metadata.creationTimestamp} ${keyOf(service)}`;
}

function ignoredFieldsOf({ spec }: Service): string[] {
  return [
    ...(spec.loadBalancerIP ? ["loadBalancerIP is ignored. Use externalIPs"] : []),
    ...(spec.healthCheckNodePort ? ["healthCheckNodePort is reserved, but nothing answers on it"] : []),
  ];
}

function obstacleOf({ service, nodes, rivals, apiPort }: Observed): string | undefined {
  // A containerd node's address is the machine's, and a Service there would take the port from whatever has it.
  const isOnMachines = nodes.some((node) => runtimeOf(node) === "containerd");
  const vital = isOnMachines ? [SSH_PORT, apiPort, NODE_AGENT_PORT].map((port) => `${port}/TCP`) : [];
  const reserved = portsOf(service).find((port) => vital.includes(port));
  if (reserved) return `port ${reserved} is needed to reach the nodes themselves`;
  const rival = rivals.find((other) => rankOf(other) < rankOf(service));
  return rival && `the Service ${keyOf(rival)} has one of its ports on the nodes' addresses`;
}

function plan(observed: Observed): Action[] {
  const { service, nodes } = observed;
  const obstacle = obstacleOf(observed);
  const available = [...new Set(nodes.flatMap((node) => addressOf(node) ?? []))].sort().slice(0, MAX_ADDRESSES);
  const addresses = obstacle ? [] : available;
  const notes = obstacle
    ? [warning(service, "SyncLoadBalancerFailed", `No address: ${obstacle}. Use another port`)]
    : [];
  if (deepEqual(addresses, ingressOf(service))) return notes;

  const ingress = addresses.map((ip) => ({ ip, ipMode: "VIP" }));
  const status = { ...service.status, loadBalancer: ingress.length > 0 ? { ingress } : {} };
  if (ingress.length > 0) notes.push(event(service, "EnsuredLoadBalancer", `Answering on ${addresses.join(", ")}`));
  const ignored = ignoredFieldsOf(service).map((message) => warning(service, "IgnoredField", message));
  return [updateStatus(Services, { ...service, status }), ...notes, ...ignored];
}

/** Publishes the nodes' own addresses as those of each LoadBalancer Service. Their proxies then answer on them. */
export function loadBalancerController(apiPort: number): Component {
  return defineController<Observed>({
    name: "service-controller",
    setUp(on, { informers }) {
      const balancers = informers.of(Services).index(byPort);
      const sharingPortsWith = (service: Service | undefined): Service[] =>
        service && isOurs(service) ? portsOf(service).flatMap((port) => balancers.get(port)) : [];
      const services = on.related(Services, (...versions) => versions.flatMap(sharingPortsWith).map(keyOf));
      const nodeInformer = on.related(Nodes, (current, previous) =>
        addressOf(current) === addressOf(previous) ? [] : balancers.get(ALL).map(keyOf),
      );

      function observe(key: string): Observed | undefined {
        const service = services.get(key);
        const nodes = nodeInformer.index(thatRunPods).get(ALL);
        // Without such nodes the status is left to whoever else may look after it.
        if (service === undefined || !isOurs(service) || nodes.length === 0) return undefined;
        return { service, nodes, rivals: sharingPortsWith(service).filter((other) => other !== service), apiPort };
      }
      return { observe, plan };
    },
  });
}

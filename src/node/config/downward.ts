import { Quantity } from "../../api/quantity.ts";
import type { Container, Node, Pod, ResourceFieldSelector } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import type { PodRun } from "../pods/run.ts";

/** What a pod can be told about itself. */
export type Self = {
  readonly pod: Pod;
  readonly node: Node;
  readonly hostAddress: string;
  readonly podAddresses: readonly string[];
};

const SUBSCRIPT = /^metadata\.(labels|annotations)\['(.*)'\]$/;

const FIELDS: Readonly<Record<string, (self: Self) => string | undefined>> = {
  "metadata.name": ({ pod }) => pod.metadata.name,
  "metadata.namespace": ({ pod }) => pod.metadata.namespace,
  "metadata.uid": ({ pod }) => pod.metadata.uid,
  "metadata.labels": ({ pod }) => formatMap(pod.metadata.labels),
  "metadata.annotations": ({ pod }) => formatMap(pod.metadata.annotations),
  "spec.nodeName": ({ pod }) => pod.spec.nodeName,
  "spec.serviceAccountName": ({ pod }) => pod.spec.serviceAccountName,
  "status.hostIP": ({ hostAddress }) => hostAddress,
  "status.hostIPs": ({ hostAddress }) => hostAddress,
  "status.podIP": ({ podAddresses }) => podAddresses[0],
  "status.podIPs": ({ podAddresses }) => podAddresses.join(","),
};

export function selfOf({ context, state: { pod, addresses } }: PodRun): Self {
  const hostAddress = context.nodeAddress;
  return { pod, node: context.node(), hostAddress, podAddresses: pod.spec.hostNetwork ? [hostAddress] : addresses };
}

export function fieldValue(fieldPath: string, self: Self): string {
  const [, map, key = ""] = SUBSCRIPT.exec(fieldPath) ?? [];
  if (map === "labels" || map === "annotations") return own(self.pod.metadata[map], key) ?? "";
  const read = own(FIELDS, fieldPath);
  if (read === undefined) throw new Error(`unsupported fieldPath: ${fieldPath}`);
  return read(self) ?? "";
}

function formatMap(map: Readonly<Record<string, string>> = {}): string {
  const sorted = Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
  return sorted.map(([key, value]) => `${key}=${JSON.stringify(value)}`).join("\n");
}

/** In units of the divisor, rounded up. A limit that is not set is the pod's, or else all that the node offers. */
export function resourceValue(selector: ResourceFieldSelector, { pod, node }: Self, asker?: Container): string {
  const { containerName, divisor = "0", resource } = selector;
  const { containers, initContainers = [] } = pod.spec;
  const container = containerName
    ? [...containers, ...initContainers].find(({ name }) => name === containerName)
    : asker;
  if (container === undefined) throw new Error(`container ${containerName} not found`);
  const name = resource.slice(resource.indexOf(".") + 1);
  const { requests, limits } = container.resources ?? {};
  const candidates = resource.startsWith("limits.")
    ? [limits, pod.spec.resources?.limits, node.status?.allocatable]
    : [requests];
  const amount = candidates.map((list) => millisOf(own(list, name) ?? "0")).find((millis) => millis > 0n) ?? 0n;
  const unit = millisOf(divisor) || 1000n;
  return String((amount + unit - 1n) / unit);
}

function millisOf(text: string): bigint {
  return Quantity.parse(text).multiply(1000).toBigInt();
}

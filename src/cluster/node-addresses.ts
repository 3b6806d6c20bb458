import { addressAt, expectCidr, formatIp } from "../api/ip.ts";
import { nodeUser } from "../apiserver/identity.ts";
import { loadBalancerController } from "../controllers/load-balancers/controller.ts";
import { podCidrController } from "../controllers/pod-cidrs/controller.ts";
import { isLoopbackAddress, machineAddress } from "../node/network/machine.ts";
import type { NodeNetwork } from "../node/node-network.ts";
import type { Component } from "../reconcile/component.ts";
import { EventRecorder } from "../reconcile/events.ts";
import type { NodeName } from "../rules/node-name.ts";
import { type AddressRanges, localPodCidr, NODE_PREFIX_LENGTH } from "./address-ranges.ts";
import type { ControlPlane } from "./control-plane.ts";
import type { NodeOptions } from "./nodes.ts";
import type { ApiPort } from "./port.ts";

export type NodePlace = { readonly address: string; readonly podCidr: string; readonly network?: NodeNetwork };
export type LocalNode = { readonly index: number; readonly name: NodeName; readonly rootDir: string };

/** The addresses of a cluster's API server and of the nodes in its process. */
export type AddressPlan = {
  /** Where pods and other nodes reach the API server. */
  readonly advertisedAddress: string;
  /** Nodes are numbered from 0. */
  placeOf(node: LocalNode, controlPlane: ControlPlane): Promise<NodePlace>;
};

/** The controllers that must know the cluster's addresses. */
export function addressControllers({ podCidr }: AddressRanges, apiPort: number): Component[] {
  return [podCidrController(podCidr, NODE_PREFIX_LENGTH), loadBalancerController(apiPort)];
}

export function planAddresses(
  ranges: AddressRanges,
  { runtime, count, firstIndex = 0 }: NodeOptions,
  port: Pick<ApiPort, "host" | "isOnEveryAddress">,
): AddressPlan {
  const ownAddressOf = (index: number): string => formatIp(addressAt(expectCidr(localPodCidr(ranges, index)), 1));
  const reachableAddress = port.isOnEveryAddress ? machineAddress() : port.host;
  const isPrivate = isLoopbackAddress(reachableAddress);
  // Containers have a loopback of their own, so they need the API on their bridge.
  const isOnBridge = isPrivate && runtime === "containerd" && count > 0;

  async function containerdPlace({ index, rootDir }: LocalNode, controlPlane: ControlPlane): Promise<NodePlace> {
    const { BridgeNetwork } = await import("../node/network/bridge/bridge-network.ts");
    const ofMachine = isPrivate ? machineAddress() : reachableAddress;
    const address = isLoopbackAddress(ofMachine) ? ownAddressOf(index) : ofMachine;
    const onBridge = isOnBridge ? controlPlane.listenOn : undefined;
    const network = new BridgeNetwork({ ...controlPlane, nodeAddress: address, rootDir, onBridge });
    return { address, podCidr: localPodCidr(ranges, index), network };
  }

  /** Process nodes share the machine's loopback, so the first one's proxy serves them all. */
  async function sharedProxy({ name }: LocalNode, controlPlane: ControlPlane): Promise<NodeNetwork> {
    const { TcpProxy } = await import("../node/network/proxy/tcp-proxy.ts");
    const client = controlPlane.clientFor(nodeUser(name), "kube-proxy");
    const events = new EventRecorder(client, { component: "kube-proxy", host: name }, controlPlane);
    const nodeAddresses = [
      "127.0.0.1",
      ...Array.from({ length: count }, (_, offset) => ownAddressOf(firstIndex + offset)),
    ];
    return new TcpProxy({ ...controlPlane, events, nodeAddresses });
  }

  return {
    advertisedAddress: isOnBridge ? ownAddressOf(firstIndex) : reachableAddress,
    async placeOf(node, controlPlane) {
      if (runtime === "containerd") return containerdPlace(node, controlPlane);
      const network =
        runtime === "process" && node.index === firstIndex ? await sharedProxy(node, controlPlane) : undefined;
      return { address: ownAddressOf(node.index), podCidr: localPodCidr(ranges, node.index), network };
    },
  };
}

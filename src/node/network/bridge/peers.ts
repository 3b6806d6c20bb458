import { containsCidr, expectCidr } from "../../../api/ip.ts";
import type { Node } from "../../../api/types/core-v1.ts";
import { asIpv4, asIpv4Range } from "../service-ports.ts";

/** Another node whose pods can be reached through the tunnel. */
export type Peer = { readonly address: string; readonly podCidr: string };

/** Linux's own default for VXLAN. */
export const TUNNEL_PORT = 8472;

/** Only Flotilla's agent holds the other end of the tunnel. */
export function asPeer(node: Node | undefined): Peer | undefined {
  if (node?.metadata.labels?.["flotilla.dev/runtime"] !== "containerd") return undefined;
  const address = asIpv4(node.status?.addresses?.find(({ type }) => type === "InternalIP")?.address);
  const podCidr = asIpv4Range(node.spec.podCIDR);
  return address === undefined || podCidr === undefined ? undefined : { address, podCidr };
}

/** Leaves out the node itself, and any whose range would draw away its own traffic. */
export function peersOf(self: Peer, nodes: readonly Node[]): Peer[] {
  const ownRange = expectCidr(self.podCidr);
  const ownAddress = expectCidr(`${self.address}/32`);
  return nodes
    .flatMap((node) => asPeer(node) ?? [])
    .filter(({ address, podCidr }) => {
      const range = expectCidr(podCidr);
      const overlaps =
        containsCidr(range, ownRange) || containsCidr(ownRange, range) || containsCidr(range, ownAddress);
      return address !== self.address && !overlaps;
    });
}

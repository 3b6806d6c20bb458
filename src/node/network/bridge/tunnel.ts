import { addressAt, expectCidr, formatIp } from "../../../api/ip.ts";
import { allowLoopbackSources, deviceExists, macOf } from "./devices.ts";
import { type Peer, TUNNEL_PORT } from "./peers.ts";
import { runBatch, runTool } from "./tools.ts";

export type TunnelSettings = Peer & { readonly device: string; readonly id: number; readonly mtu: number };

/** A node's end of the tunnel has the first address of its range, which no pod is given. */
function endOf({ podCidr }: Peer): string {
  return formatIp(addressAt(expectCidr(podCidr), 0));
}

async function ensureDevice(self: TunnelSettings): Promise<void> {
  const { device, id, mtu, address } = self;
  const mac = macOf(endOf(self));
  if (deviceExists(device)) {
    const shown = await runTool("ip", ["-details", "link", "show", device]);
    const isCurrent = [mac, `id ${id} `, `local ${address} `].every((part) => shown.includes(part));
    if (!isCurrent) await runBatch("ip", [`link delete ${device}`]);
  }
  const vxlan = `type vxlan id ${id} local ${address} dstport ${TUNNEL_PORT} nolearning`;
  await runBatch("ip", [
    ...(deviceExists(device) ? [] : [`link add ${device} address ${mac} mtu ${mtu} ${vxlan}`]),
    `address replace ${endOf(self)}/32 dev ${device}`,
    `link set ${device} up`,
  ]);
  await allowLoopbackSources(device);
}

/**
 * Makes the VXLAN device lead to exactly these peers. Each takes three entries: its pods are behind its end of the
 * tunnel, that end has a hardware address, and that address is on its machine. All follow from its Node, so nodes
 * have nothing to tell each other. A node without peers has no device, and so no open port.
 */
export async function syncTunnel(self: TunnelSettings, peers: readonly Peer[]): Promise<void> {
  const { device } = self;
  if (peers.length === 0) return runBatch("ip", deviceExists(device) ? [`link delete ${device}`] : []);
  await ensureDevice(self);
  await runBatch(
    "bridge",
    peers.map((peer) => `fdb replace ${macOf(endOf(peer))} dev ${device} dst ${peer.address} self permanent`),
  );

  const wanted = new Set(peers.map(({ podCidr }) => podCidr));
  const routed = (await runTool("ip", ["route", "show", "dev", device])).match(/^[\d.]+\/\d+/gm) ?? [];
  await runBatch("ip", [
    ...routed.filter((range) => !wanted.has(range)).map((range) => `route delete ${range} dev ${device}`),
    ...peers.flatMap((peer) => [
      `neighbor replace ${endOf(peer)} lladdr ${macOf(endOf(peer))} dev ${device} nud permanent`,
      `route replace ${peer.podCidr} via ${endOf(peer)} dev ${device} onlink`,
    ]),
  ]);
}

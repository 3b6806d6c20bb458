/**
 * UDP has no end of connection. A client that keeps sending from one port would go on being translated as at first:
 * to an endpoint that is gone, or not at all if it began before there was one. Such flows have to be forgotten.
 */

import { messageOf } from "../../../environment/errors.ts";
import { type ProxiedPort, preferReady } from "../service-ports.ts";
import { runTool } from "./tools.ts";

/** Without an address it is a node port. Without `sentTo` it is every flow to that port. */
export type Flows = { readonly address?: string; readonly port: number; readonly sentTo?: string };

type Entrance = Flows & { readonly backends: ReadonlySet<string> };

function udpEntrances(ports: readonly ProxiedPort[]): Map<string, Entrance> {
  const entrances = ports
    .filter(({ protocol }) => protocol === "udp")
    .flatMap(({ clusterIp, externalIps, loadBalancerIps, port, nodePort, backends: all }): Entrance[] => {
      const backends = new Set(preferReady(all).map((backend) => `${backend.address}:${backend.port}`));
      const addressed = [clusterIp, ...externalIps, ...loadBalancerIps].map((address) => ({ address, port, backends }));
      return nodePort === undefined ? addressed : [...addressed, { port: nodePort, backends }];
    });
  return new Map(entrances.map((entrance) => [`${entrance.address}:${entrance.port}`, entrance]));
}

export function staleFlows(before: readonly ProxiedPort[], after: readonly ProxiedPort[]): Flows[] {
  const [old, current] = [udpEntrances(before), udpEntrances(after)];
  const stale: Flows[] = [];
  for (const [key, { backends, ...entrance }] of old) {
    const gone = [...backends].filter((backend) => !current.get(key)?.backends.has(backend));
    stale.push(...gone.map((sentTo) => ({ ...entrance, sentTo })));
  }
  for (const [key, { backends, ...entrance }] of current) {
    if (backends.size > 0 && !old.get(key)?.backends.size) stale.push(entrance);
  }
  return stale;
}

export async function forgetFlows({ address, port, sentTo }: Flows): Promise<void> {
  const args = ["-D", "-p", "udp", "--orig-port-dst", String(port)];
  const [backendAddress, backendPort] = sentTo?.split(":") ?? [];
  if (address) args.push("--orig-dst", address);
  if (backendAddress && backendPort) args.push("--reply-src", backendAddress, "--reply-port-src", backendPort);
  try {
    await runTool("conntrack", args);
  } catch (error) {
    // To conntrack, finding nothing is a failure.
    if (!messageOf(error).includes(" 0 flow entries")) throw error;
  }
}

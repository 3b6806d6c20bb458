/** The pod bridge, the kernel settings that it relies on, and the CNI configuration that plugs pods into it. */

import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { addressAt, expectCidr, formatCidr, formatIp } from "../../../api/ip.ts";
import { writeAtomically } from "../../../environment/files.ts";
import type { Logger } from "../../../environment/log.ts";
import { deviceWithAddress, machineRoutes } from "../machine.ts";
import type { NetworkNames } from "./names.ts";
import { runBatch, runTool } from "./tools.ts";

const DEFAULT_MTU = 1500;
/** What VXLAN adds to a packet. Pods always leave room for it, since another node may join at any time. */
const TUNNEL_OVERHEAD_BYTES = 50;
const BRIDGE_FILTERING = "/proc/sys/net/bridge/bridge-nf-call-iptables";

/** The node's own address on its bridge: the pods' gateway and name server. */
export function gatewayOf(podCidr: string): string {
  return formatIp(addressAt(expectCidr(podCidr), 1));
}

/** A locally administered hardware address that any node can work out from an IPv4 address. */
export function macOf(address: string): string {
  const octets = [2, 0xf1, ...address.split(".").map(Number)];
  return octets.map((octet) => octet.toString(16).padStart(2, "0")).join(":");
}

/** Asks /proc/sys, which shows this process's network namespace whatever is mounted on /sys. */
export function deviceExists(name: string): boolean {
  return existsSync(`/proc/sys/net/ipv4/conf/${name}`);
}

/** Lets 127.0.0.1:NODE_PORT be sent on through the device. The firewall keeps its senders away from loopback. */
export async function allowLoopbackSources(device: string): Promise<void> {
  await writeFile(`/proc/sys/net/ipv4/conf/${device}/route_localnet`, "1");
}

export async function podMtu(nodeAddress: string): Promise<number> {
  const uplink = deviceWithAddress(nodeAddress);
  const shown = uplink === undefined ? "" : await runTool("ip", ["link", "show", "dev", uplink]);
  return Number(/ mtu (\d+)/.exec(shown)?.[1] ?? DEFAULT_MTU) - TUNNEL_OVERHEAD_BYTES;
}

async function switchOn(path: string): Promise<void> {
  // In a container the setting may be read-only, and already right.
  if ((await readFile(path, "utf8")).trim() !== "1") await writeFile(path, "1");
}

/** The answer of one pod to another on the same bridge must pass the firewall, to get the Service's address back. */
async function filterBridgedTraffic(log: Logger): Promise<void> {
  if (!existsSync(BRIDGE_FILTERING)) {
    await runTool("modprobe", ["br_netfilter"]).catch(() => {
      log.warn("pods cannot reach Services on their own node until the kernel module br_netfilter is loaded");
    });
  }
  if (existsSync(BRIDGE_FILTERING)) await switchOn(BRIDGE_FILTERING);
}

/** Two bridges with one range would each lose the other's traffic. */
function refuseRival(bridge: string, podCidr: string): void {
  const rival = machineRoutes().find(
    ({ device, destination }) =>
      device !== bridge && device.startsWith("flotilla") && formatCidr(destination) === podCidr,
  );
  if (rival === undefined) return;
  const remedy = `Run \`flotilla reset\` on its data directory, or \`ip link delete ${rival.device}\` if that is gone`;
  throw new Error(`another node's bridge has the range ${podCidr}. ${remedy}`);
}

/** Leaves a bridge that is already there, with its pods, as it is. */
export async function ensureBridge({ bridge }: NetworkNames, podCidr: string, mtu: number, log: Logger): Promise<void> {
  refuseRival(bridge, podCidr);
  const gateway = gatewayOf(podCidr);
  const address = `${gateway}/${expectCidr(podCidr).prefixLength}`;
  const hasOtherRange =
    deviceExists(bridge) && !(await runTool("ip", ["address", "show", bridge])).includes(` ${address} `);
  await runBatch("ip", [
    // Without an address of its own, a bridge changes it as pods come and go.
    ...(deviceExists(bridge) ? [] : [`link add ${bridge} address ${macOf(gateway)} mtu ${mtu} type bridge`]),
    ...(hasOtherRange ? [`address flush dev ${bridge}`] : []),
    `address replace ${address} dev ${bridge}`,
    `link set ${bridge} up`,
  ]);
  await switchOn("/proc/sys/net/ipv4/ip_forward");
  await filterBridgedTraffic(log);
}

export async function writeCniConfig(names: NetworkNames, podCidr: string, mtu: number): Promise<void> {
  const ipam = { type: "host-local", subnet: podCidr, dataDir: names.addressesDir };
  const plugins = [
    // Hairpin mode lets a pod reach itself through a Service.
    { type: "bridge", bridge: names.bridge, isDefaultGateway: true, hairpinMode: true, mtu, ipam },
    { type: "portmap", capabilities: { portMappings: true } },
  ];
  const text = JSON.stringify({ cniVersion: "0.4.0", name: "flotilla", plugins }, undefined, 2);
  await mkdir(names.cniConfigDir, { recursive: true });
  await writeAtomically(`${names.cniConfigDir}/10-flotilla.conflist`, text, { durable: false });
}

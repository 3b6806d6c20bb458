/** What this machine's own network looks like. Where there is no /proc, it has no routes to tell of. */

import { createSocket } from "node:dgram";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { type Cidr, isLoopback, parseIp } from "../../api/ip.ts";

export type Route = { readonly device: string; readonly destination: Cidr };

const DISCARD_PORT = 9;
const ROUTE_TABLE = "/proc/net/route";

/** The kernel prints an address as a little-endian number. */
function fromKernelHex(text: string): number {
  return Buffer.from(text, "hex").readUInt32LE();
}

export function machineRoutes(): Route[] {
  if (!existsSync(ROUTE_TABLE)) return [];
  const rows = readFileSync(ROUTE_TABLE, "utf8").trim().split("\n").slice(1);
  return rows.map((row) => {
    const [device = "", destination = "", , , , , , mask = ""] = row.split(/\s+/);
    const address = { family: "IPv4", value: BigInt(fromKernelHex(destination)) } as const;
    return { device, destination: { address, prefixLength: Math.clz32(~fromKernelHex(mask)) } };
  });
}

export function deviceWithAddress(address: string): string | undefined {
  return Object.entries(networkInterfaces()).find(([, each]) => each?.some((own) => own.address === address))?.[0];
}

/** The address by which other machines most likely know this one: that of the device with the default route. */
export function machineAddress(): string {
  const candidates = Object.entries(networkInterfaces()).flatMap(([device, each = []]) =>
    each.filter(({ family, internal }) => family === "IPv4" && !internal).map(({ address }) => ({ device, address })),
  );
  const uplink = machineRoutes().find(({ destination }) => destination.prefixLength === 0)?.device;
  const chosen =
    candidates.find(({ device }) => device === uplink) ?? candidates.find(({ device }) => !device.startsWith("flo"));
  return chosen?.address ?? "127.0.0.1";
}

/** The address that this machine has on the way to a host, if there is such a way. Nothing is sent. */
export async function addressToward(host: string): Promise<string | undefined> {
  const socket = createSocket("udp4");
  socket.connect(DISCARD_PORT, host);
  const [outcome] = await Promise.allSettled([once(socket, "connect")]);
  const address = outcome.status === "fulfilled" ? socket.address().address : undefined;
  socket.close();
  return address === undefined || isLoopbackAddress(address) ? undefined : address;
}

export function isLoopbackAddress(address: string): boolean {
  const ip = parseIp(address);
  return ip === undefined ? address === "localhost" : isLoopback(ip);
}

import { BlockList, isIP, isIPv6 } from "node:net";

function isWithin(address: string, ranges: readonly (readonly [string, number])[]): boolean {
  const familyOf = (text: string): "ipv4" | "ipv6" => (isIPv6(text) ? "ipv6" : "ipv4");
  const list = new BlockList();
  for (const [network, prefixLength] of ranges) list.addSubnet(network, prefixLength, familyOf(network));
  return list.check(address, familyOf(address));
}

/** Cloud providers hand out credentials at such addresses. */
export function isLinkLocal(address: string): boolean {
  return isWithin(address, [
    ["169.254.0.0", 16],
    ["fe80::", 10],
  ]);
}

export function isLoopback(address: string): boolean {
  return isWithin(address, [
    ["127.0.0.0", 8],
    ["::1", 128],
  ]);
}

/** Whether it is an address of one other machine. Proxies reach no other kind, or they would expose the server's own. */
export function isGlobalUnicast(address: string): boolean {
  const isForNobodyOrAll = isWithin(address, [
    ["0.0.0.0", 8],
    ["224.0.0.0", 4],
    ["255.255.255.255", 32],
    ["::", 128],
    ["ff00::", 8],
  ]);
  return isIP(address) !== 0 && !isForNobodyOrAll && !isLoopback(address) && !isLinkLocal(address);
}

export function originOf(scheme: string, host: string, port: number | string): string {
  return `${scheme}://${isIPv6(host) ? `[${host}]` : host}${port ? `:${port}` : ""}`;
}

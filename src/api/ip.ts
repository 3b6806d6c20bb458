export type IpFamily = "IPv4" | "IPv6";

export type Ip = { readonly family: IpFamily; readonly value: bigint };

/** `address` is as it was written, so it may have bits set beyond the prefix. */
export type Cidr = { readonly address: Ip; readonly prefixLength: number };

export const ADDRESS_BITS: Readonly<Record<IpFamily, number>> = { IPv4: 32, IPv6: 128 };

const IPV6_GROUPS = 8;
/** The bits above an IPv4 address that is written as IPv6, as in `::ffff:10.0.0.1`. */
const MAPPED_PREFIX = 0xffffn;
const MAPPED_PREFIX_LENGTH = 96;

function parseDotted(text: string): bigint | undefined {
  if (!/^\d+\.\d+\.\d+\.\d+$/.test(text)) return undefined;
  const octets = text.split(".").map(Number);
  if (octets.some((octet) => octet > 255)) return undefined;
  return BigInt(octets.reduce((value, octet) => value * 256 + octet));
}

/** Rewrites a dotted ending, as in `::1.2.3.4`, as two hexadecimal groups. */
function withoutDottedEnding(text: string): string {
  const start = text.lastIndexOf(":") + 1;
  const ending = parseDotted(text.slice(start));
  if (ending === undefined) return text;
  return `${text.slice(0, start)}${(ending >> 16n).toString(16)}:${(ending & 0xffffn).toString(16)}`;
}

function parseGroups(text: string): bigint | undefined {
  const halves = withoutDottedEnding(text).split("::");
  const [head = [], tail = []] = halves.map((half) => (half === "" ? [] : half.split(":")));
  const omitted = IPV6_GROUPS - head.length - tail.length;
  const isComplete = halves.length === 1 ? omitted === 0 : halves.length === 2 && omitted > 0;
  if (!isComplete) return undefined;
  const groups = [...head, ...Array<string>(omitted).fill("0"), ...tail];
  if (!groups.every((group) => /^0*[0-9a-f]{1,4}$/i.test(group))) return undefined;
  return groups.reduce((value, group) => (value << 16n) | BigInt(`0x${group}`), 0n);
}

/** Reads an address as leniently as Kubernetes does: `010.0.0.1` and `::ffff:10.0.0.1` are both 10.0.0.1. */
export function parseIp(text: string): Ip | undefined {
  const isDotted = !text.includes(":");
  const value = isDotted ? parseDotted(text) : parseGroups(text);
  if (value === undefined) return undefined;
  if (isDotted || value >> 32n === MAPPED_PREFIX) return { family: "IPv4", value: value & 0xffffffffn };
  return { family: "IPv6", value };
}

function digitsOf(value: bigint, count: number, bits: number): bigint[] {
  return Array.from({ length: count }, (_, index) => BigInt.asUintN(bits, value >> BigInt((count - 1 - index) * bits)));
}

/** The canonical form, which for IPv6 is that of RFC 5952. */
export function formatIp({ family, value }: Ip): string {
  if (family === "IPv4") return digitsOf(value, 4, 8).join(".");
  const groups = digitsOf(value, IPV6_GROUPS, 16).map((group) => group.toString(16));
  const fenced = `:${groups.join(":")}:`;
  for (let zeros = IPV6_GROUPS; zeros >= 2; zeros--) {
    const run = `${":0".repeat(zeros)}:`;
    const start = fenced.indexOf(run);
    if (start !== -1) return `${fenced.slice(1, Math.max(start, 1))}::${fenced.slice(start + run.length, -1)}`;
  }
  return groups.join(":");
}

export function parseCidr(text: string): Cidr | undefined {
  const [, written = "", length] = /^([^/]+)\/(\d+)$/.exec(text) ?? [];
  const address = parseIp(written);
  if (address === undefined) return undefined;
  const isMapped = address.family === "IPv4" && written.includes(":");
  const prefixLength = Number(length) - (isMapped ? MAPPED_PREFIX_LENGTH : 0);
  return prefixLength >= 0 && prefixLength <= ADDRESS_BITS[address.family] ? { address, prefixLength } : undefined;
}

/** For a range that comes from settings or has been validated already. */
export function expectCidr(text: string): Cidr {
  const cidr = parseCidr(text);
  if (cidr === undefined) throw new RangeError(`"${text}" is not an address range such as 10.96.0.0/16`);
  return cidr;
}

/** The number of addresses in the range, with its first and last. */
export function sizeOf({ address, prefixLength }: Cidr): bigint {
  return 1n << BigInt(ADDRESS_BITS[address.family] - prefixLength);
}

/** Offset 0 is the network's own address: offset 1 of 10.96.0.0/16 is 10.96.0.1. */
export function addressAt(cidr: Cidr, offset: number | bigint): Ip {
  const { family, value } = cidr.address;
  return { family, value: value - (value % sizeOf(cidr)) + BigInt(offset) };
}

/** The canonical form, without any bits beyond the prefix. */
export function formatCidr(cidr: Cidr): string {
  return `${formatIp(addressAt(cidr, 0))}/${cidr.prefixLength}`;
}

export function containsIp(cidr: Cidr, ip: Ip): boolean {
  const offset = ip.value - addressAt(cidr, 0).value;
  return ip.family === cidr.address.family && offset >= 0n && offset < sizeOf(cidr);
}

export function containsCidr(outer: Cidr, inner: Cidr): boolean {
  return outer.prefixLength <= inner.prefixLength && containsIp(outer, inner.address);
}

/** Block 2 of 10.244.0.0/16, in blocks of /24, is 10.244.2.0/24. Undefined if the range has no such block. */
export function subnetAt(cidr: Cidr, prefixLength: number, index: number): Cidr | undefined {
  const blockSize = sizeOf({ address: cidr.address, prefixLength });
  const block = { address: addressAt(cidr, BigInt(index) * blockSize), prefixLength };
  return containsCidr(cidr, block) ? block : undefined;
}

export function isLoopback({ family, value }: Ip): boolean {
  return family === "IPv4" ? value >> 24n === 127n : value === 1n;
}

/** `10.0.0.1:80` or `[fd00::1]:80`. */
export function joinHostPort(host: string, port: number): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

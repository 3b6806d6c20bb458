import { isIP } from "node:net";
import {
  ADDRESS_BITS,
  addressAt,
  type Cidr,
  containsCidr,
  containsIp,
  expectCidr,
  formatIp,
  type Ip,
  isLoopback,
  parseIp,
} from "../../../api/ip.ts";
import { type Overload, overload, SCANS } from "../overload.ts";
import { fail, Opaque } from "../values.ts";

class Address extends Opaque {
  readonly typeName = "net.IP";
  readonly ip: Ip;

  constructor(ip: Ip) {
    super();
    this.ip = ip;
  }

  get identity(): string {
    return formatIp(this.ip);
  }
}

class Range extends Opaque {
  readonly typeName = "net.CIDR";
  readonly cidr: Cidr;

  constructor(cidr: Cidr) {
    super();
    this.cidr = cidr;
  }

  get identity(): string {
    return `${formatIp(this.cidr.address)}/${this.cidr.prefixLength}`;
  }
}

export function addressLibrary(): Overload[] {
  const isLinkLocal = within("169.254.0.0/16", "fe80::/10");
  const isSpecial = within("224.0.0.0/4", "255.255.255.255/32", "ff00::/8");
  const isLinkLocalMulticast = within("224.0.0.0/24", ...Array.from("0123456789abcdef", (flags) => `ff${flags}2::/16`));
  return [
    overload("ip(string): net.IP", (text: string) => new Address(expectIp(text)), SCANS),
    overload("isIP(string): bool", (text: string) => strictIp(text) !== undefined, SCANS),
    overload("ip.isCanonical(string): bool", (text: string) => formatIp(expectIp(text)) === text, SCANS),
    overload("string(net.IP): string", ({ identity }: Address) => identity),
    overload(".family(net.IP): int", ({ ip }: Address) => (ip.family === "IPv4" ? 4n : 6n)),
    overload(".isUnspecified(net.IP): bool", ({ ip }: Address) => ip.value === 0n),
    overload(".isLoopback(net.IP): bool", ({ ip }: Address) => isLoopback(ip)),
    overload(".isLinkLocalUnicast(net.IP): bool", ({ ip }: Address) => isLinkLocal(ip)),
    overload(".isLinkLocalMulticast(net.IP): bool", ({ ip }: Address) => isLinkLocalMulticast(ip)),
    overload(
      ".isGlobalUnicast(net.IP): bool",
      ({ ip }: Address) => ip.value !== 0n && !isLoopback(ip) && !isLinkLocal(ip) && !isSpecial(ip),
    ),
    overload("cidr(string): net.CIDR", (text: string) => new Range(expectRange(text)), SCANS),
    overload("isCIDR(string): bool", (text: string) => strictCidr(text) !== undefined, SCANS),
    overload("string(net.CIDR): string", ({ identity }: Range) => identity),
    overload(".containsIP(net.CIDR, net.IP): bool", ({ cidr }: Range, { ip }: Address) => containsIp(cidr, ip)),
    overload(".containsIP(net.CIDR, string): bool", ({ cidr }: Range, text: string) =>
      containsIp(cidr, expectIp(text)),
    ),
    overload(".containsCIDR(net.CIDR, net.CIDR): bool", (a: Range, b: Range) => containsCidr(a.cidr, b.cidr)),
    overload(".containsCIDR(net.CIDR, string): bool", (a: Range, text: string) =>
      containsCidr(a.cidr, expectRange(text)),
    ),
    overload(".ip(net.CIDR): net.IP", ({ cidr }: Range) => new Address(cidr.address)),
    overload(".masked(net.CIDR): net.CIDR", ({ cidr }: Range) => new Range({ ...cidr, address: addressAt(cidr, 0) })),
    overload(".prefixLength(net.CIDR): int", ({ cidr }: Range) => BigInt(cidr.prefixLength)),
  ];
}

function within(...ranges: string[]): (ip: Ip) => boolean {
  const cidrs = ranges.map(expectCidr);
  return (ip) => cidrs.some((cidr) => containsIp(cidr, ip));
}

/** No leading zeros, no zone, and no IPv4 address written as IPv6. */
function strictIp(text: string): Ip | undefined {
  const ip = text.includes("%") ? undefined : parseIp(text);
  return ip?.family === `IPv${isIP(text)}` ? ip : undefined;
}

function strictCidr(text: string): Cidr | undefined {
  const [, addressText = "", bits] = /^([^/]+)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  const address = strictIp(addressText);
  return address && Number(bits) <= ADDRESS_BITS[address.family] ? { address, prefixLength: Number(bits) } : undefined;
}

function expectIp(text: string): Ip {
  return strictIp(text) ?? fail(`IP Address ${JSON.stringify(text)} parse error during conversion from string`);
}

function expectRange(text: string): Cidr {
  return strictCidr(text) ?? fail(`network address ${JSON.stringify(text)} parse error during conversion from string`);
}

import { isIP, isIPv4 } from "node:net";
import {
  childrenOf,
  decodeAll,
  type Element,
  encode,
  isObjectId,
  objectId,
  primitiveTag,
  sequence,
  Tag,
} from "./der.ts";

/** To Kubernetes, the common name is the user and the organizations are the groups. */
export type Subject = { readonly commonName: string; readonly organizations?: readonly string[] };

const COMMON_NAME = "2.5.4.3";
const ORGANIZATION = "2.5.4.10";

/** The tags that tell the kinds of subject alternative name apart. */
export const NameTag = { email: primitiveTag(1), dns: primitiveTag(2), uri: primitiveTag(6), ip: primitiveTag(7) };

export function encodeSubject({ commonName, organizations = [] }: Subject): Buffer {
  const attribute = (id: string, value: string): Buffer =>
    encode(Tag.set, sequence(objectId(id), encode(Tag.utf8String, Buffer.from(value))));
  return sequence(...organizations.map((name) => attribute(ORGANIZATION, name)), attribute(COMMON_NAME, commonName));
}

export function decodeSubject(name: Element | undefined): Required<Subject> {
  const attributes = childrenOf(name)
    .flatMap((set) => childrenOf(set, Tag.set))
    .map((attribute) => childrenOf(attribute));
  const valuesOf = (id: string): string[] =>
    attributes.filter(([type]) => isObjectId(type, id)).map(([, value]) => (value ? textOf(value) : ""));
  return { commonName: valuesOf(COMMON_NAME).at(-1) ?? "", organizations: valuesOf(ORGANIZATION) };
}

/** Others who trust our authority read big-endian UTF-16 too, so a name must not be able to hide from us in it. */
function textOf({ tag, content }: Element): string {
  if (tag !== Tag.bmpString || content.length % 2 !== 0) return content.toString();
  return Buffer.from(content).swap16().toString("utf16le").replace(/\0$/, "");
}

/** Encodes each host as the alternative name that fits it: an address or a DNS name. */
export function hostNames(hosts: readonly string[]): Element[] {
  const encoded = hosts.map((host) =>
    isIP(host) === 0 ? encode(NameTag.dns, Buffer.from(host)) : encode(NameTag.ip, addressBytes(host)),
  );
  return decodeAll(Buffer.concat(encoded));
}

function addressBytes(address: string): Buffer {
  if (isIPv4(address)) return Buffer.from(address.split(".").map(Number));
  // The URL parser rewrites every form, `::ffff:1.2.3.4` included, as hexadecimal groups with at most one gap.
  const [head = "", tail = ""] = new URL(`http://[${address}]`).hostname.slice(1, -1).split("::");
  const digitsOf = (groups: string): string =>
    groups
      .split(":")
      .filter(Boolean)
      .map((group) => group.padStart(4, "0"))
      .join("");
  const last = digitsOf(tail);
  return Buffer.from(digitsOf(head).padEnd(32 - last.length, "0") + last, "hex");
}

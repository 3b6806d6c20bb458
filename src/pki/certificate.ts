import { createHash, type KeyObject, randomBytes, sign } from "node:crypto";
import {
  bitString,
  booleanTrue,
  childrenOf,
  constructedTag,
  decodeAll,
  type Element,
  encode,
  expectTag,
  objectId,
  primitiveTag,
  sequence,
  smallInteger,
  Tag,
  time,
} from "./der.ts";
import { decodeSubject, type Subject } from "./names.ts";
import { toPem } from "./pem.ts";
import { EXTENDED_USAGE_IDS, KEY_USAGE_BITS } from "./usages.ts";

export const ExtensionId = {
  subjectKey: "2.5.29.14",
  keyUsage: "2.5.29.15",
  alternativeNames: "2.5.29.17",
  basicConstraints: "2.5.29.19",
  authorityKey: "2.5.29.35",
  extendedKeyUsage: "2.5.29.37",
} as const;

export const ECDSA_WITH_SHA256 = "1.2.840.10045.4.3.2";
const VERSION_3 = 2;
const SERIAL_BYTES = 16;

/** Whom a certificate is about, as encoded: a distinguished name and a SubjectPublicKeyInfo. */
export type Holder = { readonly name: Buffer; readonly publicKey: Buffer };

export type Issuer = Holder & { readonly privateKey: KeyObject };

export type CertificateTemplate = Holder & {
  /** Named as in a CertificateSigningRequest. `cert sign` makes a certificate authority. */
  readonly usages: readonly string[];
  readonly alternativeNames: readonly Element[];
  readonly notBeforeMs: number;
  readonly notAfterMs: number;
};

/** Lays out an X.509 certificate as RFC 5280 section 4.1 describes, and returns it as PEM. */
export function signCertificate(template: CertificateTemplate, issuer: Issuer): string {
  const body = sequence(
    encode(constructedTag(0), smallInteger(VERSION_3)),
    serialNumber(),
    sequence(objectId(ECDSA_WITH_SHA256)),
    issuer.name,
    sequence(time(template.notBeforeMs), time(template.notAfterMs)),
    template.name,
    template.publicKey,
    encode(constructedTag(3), sequence(...extensionsOf(template, issuer))),
  );
  return toPem("CERTIFICATE", withSignature(body, issuer.privateKey));
}

/** The envelope that certificates and certificate requests share. The key must be an elliptic-curve one. */
export function withSignature(body: Buffer, privateKey: KeyObject): Buffer {
  return sequence(body, sequence(objectId(ECDSA_WITH_SHA256)), bitString(sign("sha256", body, privateKey)));
}

function serialNumber(): Buffer {
  // A leading 1 keeps the integer positive and its encoding minimal, whatever the random bytes are.
  return encode(Tag.integer, Buffer.of(1), randomBytes(SERIAL_BYTES));
}

function extensionsOf({ usages, alternativeNames, publicKey }: CertificateTemplate, issuer: Issuer): Buffer[] {
  const bits = usages.flatMap((usage) => KEY_USAGE_BITS.get(usage) ?? []);
  const purposes = usages.flatMap((usage) => EXTENDED_USAGE_IDS.get(usage) ?? []);
  const constraints = usages.includes("cert sign") ? sequence(booleanTrue()) : sequence();
  const extensions = [
    criticalExtension(ExtensionId.basicConstraints, constraints),
    extension(ExtensionId.subjectKey, encode(Tag.octetString, keyIdOf(publicKey))),
    extension(ExtensionId.authorityKey, sequence(encode(primitiveTag(0), keyIdOf(issuer.publicKey)))),
  ];
  if (bits.length > 0) extensions.push(criticalExtension(ExtensionId.keyUsage, namedBits(bits)));
  if (purposes.length > 0)
    extensions.push(extension(ExtensionId.extendedKeyUsage, sequence(...purposes.map(objectId))));
  if (alternativeNames.length > 0) extensions.push(alternativeNamesExtension(alternativeNames));
  return extensions;
}

export function alternativeNamesExtension(names: readonly Element[]): Buffer {
  return extension(ExtensionId.alternativeNames, sequence(...names.map((name) => name.bytes)));
}

function extension(id: string, value: Buffer): Buffer {
  return sequence(objectId(id), encode(Tag.octetString, value));
}

function criticalExtension(id: string, value: Buffer): Buffer {
  return sequence(objectId(id), booleanTrue(), encode(Tag.octetString, value));
}

/** Bits count from the left, and those after the last one set are declared unused: 0 and 2 give 0xa0 with 5 unused. */
function namedBits(bits: readonly number[]): Buffer {
  const last = Math.max(...bits);
  const bytes = Buffer.alloc((last >> 3) + 1);
  for (const bit of bits) bytes.writeUInt8(bytes.readUInt8(bit >> 3) | (0x80 >> (bit % 8)), bit >> 3);
  return bitString(bytes, 7 - (last % 8));
}

/** RFC 5280's first method: the SHA-1 of the key's bits. It only helps to find an issuer, and proves nothing. */
function keyIdOf(publicKey: Buffer): Buffer {
  const [, bits] = childrenOf(decodeAll(publicKey)[0]);
  return createHash("sha1").update(expectTag(bits, Tag.bitString).content.subarray(1)).digest();
}

function holderFields(certificate: Buffer): { name: Element; publicKey: Element } {
  const [body] = childrenOf(decodeAll(certificate)[0]);
  // Version 1 certificates leave the version out.
  const fields = childrenOf(body).filter((field) => field.tag !== constructedTag(0));
  const [_serial, _algorithm, _issuer, _validity, name, publicKey] = fields;
  return { name: expectTag(name, Tag.sequence), publicKey: expectTag(publicKey, Tag.sequence) };
}

export function holderOf(certificate: Buffer): Holder {
  const { name, publicKey } = holderFields(certificate);
  return { name: name.bytes, publicKey: publicKey.bytes };
}

/** Reads the encoded name, where no character in a value can be mistaken for a separator. */
export function subjectOf(certificate: Buffer): Required<Subject> {
  return decodeSubject(holderFields(certificate).name);
}

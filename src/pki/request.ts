import { createPublicKey, verify } from "node:crypto";
import {
  alternativeNamesExtension,
  ECDSA_WITH_SHA256,
  ExtensionId,
  type Holder,
  withSignature,
} from "./certificate.ts";
import { createKey } from "./credentials.ts";
import {
  childrenOf,
  constructedTag,
  decodeAll,
  type Element,
  encode,
  expectTag,
  isObjectId,
  MalformedError,
  objectId,
  sequence,
  smallInteger,
  Tag,
} from "./der.ts";
import { decodeSubject, encodeSubject, hostNames, NameTag, type Subject } from "./names.ts";
import { pemBlocks, toPem } from "./pem.ts";

/** A PKCS #10 request (RFC 2986) whose signature has been checked. Other extensions that it asks for are dropped. */
export type CertificateRequest = Holder & Required<Subject> & { readonly alternativeNames: readonly Element[] };

const PEM_LABEL = "CERTIFICATE REQUEST";
const EXTENSION_REQUEST = "1.2.840.113549.1.9.14";
const KNOWN_NAME_TAGS: readonly number[] = Object.values(NameTag);

/** The digest of each signature algorithm: ECDSA, then RSA, then Ed25519, which has its own built in. */
const DIGESTS: readonly (readonly [id: string, digest: string | null])[] = [
  [ECDSA_WITH_SHA256, "sha256"],
  ["1.2.840.10045.4.3.3", "sha384"],
  ["1.2.840.10045.4.3.4", "sha512"],
  ["1.2.840.10045.4.1", "sha1"],
  ["1.2.840.113549.1.1.11", "sha256"],
  ["1.2.840.113549.1.1.12", "sha384"],
  ["1.2.840.113549.1.1.13", "sha512"],
  ["1.2.840.113549.1.1.5", "sha1"],
  ["1.3.101.112", null],
];

/** Makes a key and a request for it, both in PEM, so that the key never has to leave this machine. */
export async function createCertificateRequest(
  subject: Subject & { readonly hosts?: readonly string[] },
): Promise<{ request: string; key: string }> {
  const { privateKey, publicKey, pem } = await createKey();
  const names = hostNames(subject.hosts ?? []);
  const extensions = sequence(objectId(EXTENSION_REQUEST), encode(Tag.set, sequence(alternativeNamesExtension(names))));
  const attributes = encode(constructedTag(0), ...(names.length > 0 ? [extensions] : []));
  const body = sequence(smallInteger(0), encodeSubject(subject), publicKey, attributes);
  return { request: toPem(PEM_LABEL, withSignature(body, privateKey)), key: pem };
}

/** Reads the `spec.request` of a CertificateSigningRequest, which is PEM inside base64. */
export function parseCertificateRequest(base64: string | undefined): CertificateRequest | { readonly problem: string } {
  const [block] = pemBlocks(Buffer.from(base64 ?? "", "base64").toString());
  if (block?.label !== PEM_LABEL) return { problem: `PEM block type must be ${PEM_LABEL}` };
  try {
    return decodeRequest(block.bytes);
  } catch (error) {
    if (error instanceof MalformedError) return { problem: error.message };
    throw error;
  }
}

function decodeRequest(bytes: Buffer): CertificateRequest {
  const [body, algorithm, signature] = childrenOf(decodeAll(bytes)[0]);
  const [_version, name, key, attributes] = childrenOf(body);
  const publicKey = expectTag(key, Tag.sequence).bytes;
  const [algorithmId] = childrenOf(algorithm);
  const known = DIGESTS.find(([id]) => isObjectId(algorithmId, id));
  if (known === undefined) throw new MalformedError("x509: cannot verify signature: algorithm unimplemented");
  const signatureBytes = expectTag(signature, Tag.bitString).content.subarray(1);
  if (!isSigned(known[1], expectTag(body, Tag.sequence).bytes, publicKey, signatureBytes)) {
    throw new MalformedError("x509: the request's signature does not match its key");
  }
  return {
    ...decodeSubject(name),
    name: expectTag(name, Tag.sequence).bytes,
    publicKey,
    alternativeNames: requestedNames(attributes),
  };
}

function isSigned(digest: string | null, body: Buffer, publicKey: Buffer, signature: Buffer): boolean {
  try {
    return verify(digest, body, createPublicKey({ key: publicKey, type: "spki", format: "der" }), signature);
  } catch (cause) {
    throw new MalformedError("x509: the request's public key cannot be used", { cause });
  }
}

function requestedNames(attributes: Element | undefined): Element[] {
  const extensions = childrenOf(attributes, constructedTag(0))
    .map((attribute) => childrenOf(attribute))
    .filter(([id]) => isObjectId(id, EXTENSION_REQUEST))
    .flatMap(([, values]) => childrenOf(childrenOf(values, Tag.set)[0]))
    .map((extension) => childrenOf(extension));
  return extensions
    .filter(([id]) => isObjectId(id, ExtensionId.alternativeNames))
    .flatMap((fields) => childrenOf(decodeAll(expectTag(fields.at(-1), Tag.octetString).content)[0]))
    .filter((name) => KNOWN_NAME_TAGS.includes(name.tag));
}

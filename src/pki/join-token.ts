/** What a machine needs to join a cluster: a bootstrap token, and a way to know that the server is the right one. */

import { createHash, randomInt } from "node:crypto";
import { UserError } from "../environment/errors.ts";
import { pemBlocks, toPem } from "./pem.ts";

export type JoinToken = { readonly id: string; readonly secret: string; readonly caHash: string };

/** Anyone may read this ConfigMap. The hash in the token is what makes it trustworthy. */
export const PUBLISHED_CA = { namespace: "kube-public", name: "flotilla-ca" };
export const PUBLISHED_CA_KEY = "ca.crt";

const ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789";
const CERTIFICATE = "CERTIFICATE";

function randomText(length: number): string {
  return Array.from({ length }, () => ALPHABET.charAt(randomInt(ALPHABET.length))).join("");
}

/** Only the certificates of a PEM text, written out afresh, so that all that is trusted has been hashed. */
export function certificatesIn(pem: string): string {
  const certificates = pemBlocks(pem).filter(({ label }) => label === CERTIFICATE);
  return certificates.map(({ bytes }) => toPem(CERTIFICATE, bytes)).join("");
}

export function hashOfCa(pem: string): string {
  return createHash("sha256").update(certificatesIn(pem)).digest("hex");
}

export function newJoinToken(caCertificate: string): JoinToken {
  return { id: randomText(6), secret: randomText(16), caHash: hashOfCa(caCertificate) };
}

/** The part that the API server knows, which is also what a kubelet bootstraps with. */
export function bearerOf({ id, secret }: JoinToken): string {
  return `${id}.${secret}`;
}

export function formatJoinToken(token: JoinToken): string {
  return `${bearerOf(token)}.${token.caHash}`;
}

export function parseJoinToken(text: string): JoinToken {
  const [, id, secret, caHash] = /^([a-z0-9]{6})\.([a-z0-9]{16})\.([0-9a-f]{64})$/.exec(text.trim()) ?? [];
  if (id && secret && caHash) return { id, secret, caHash };
  throw new UserError("The token is not of the form ID.SECRET.CA_HASH. Copy all that `flotilla token create` prints.");
}

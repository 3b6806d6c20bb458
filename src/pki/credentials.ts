import { createPrivateKey, generateKeyPair, type KeyObject, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { promisify } from "node:util";
import { holderOf, type Issuer, signCertificate } from "./certificate.ts";
import { encodeSubject, hostNames, type Subject } from "./names.ts";
import { pemBlocks } from "./pem.ts";

/** Both in PEM. */
export type KeyPair = { readonly certificate: string; readonly key: string };

/** The secrets that a cluster's identity rests on. Everything else can be issued again from these. */
export type Credentials = {
  readonly ca: KeyPair;
  /** Signs only the client certificate with which we call aggregated API servers. */
  readonly frontProxyCa: KeyPair;
  /** The private key, in PEM, that signs ServiceAccount tokens. */
  readonly serviceAccountKey: string;
};

export type CertificateOrder = Subject & {
  readonly usage: "client" | "server";
  /** DNS names and IP addresses. */
  readonly hosts?: readonly string[];
  /** The default is a year. */
  readonly lifetimeMs?: number;
};

export const YEAR_MS = 365 * 24 * 3_600_000;
/** Certificates start this far in the past, so that a machine whose clock is behind accepts them. */
export const CLOCK_SKEW_MS = 5 * 60_000;
const AUTHORITY_LIFETIME_MS = 10 * YEAR_MS;
const RENEW_AFTER_FRACTION = 0.8;

type NewKey = { readonly privateKey: KeyObject; readonly publicKey: Buffer; readonly pem: string };

/** Parsing a key takes longer than signing with it. */
const issuers = new WeakMap<KeyPair, Issuer>();

export async function createKey(): Promise<NewKey> {
  const { privateKey, publicKey } = await promisify(generateKeyPair)("ec", { namedCurve: "P-256" });
  return {
    privateKey,
    publicKey: publicKey.export({ type: "spki", format: "der" }),
    pem: privateKey.export({ type: "sec1", format: "pem" }).toString(),
  };
}

export async function createCredentials(): Promise<Credentials> {
  const [ca, frontProxyCa, tokenKey] = await Promise.all([
    createAuthority("flotilla-ca"),
    createAuthority("flotilla-front-proxy-ca"),
    createKey(),
  ]);
  return { ca, frontProxyCa, serviceAccountKey: tokenKey.pem };
}

export async function createAuthority(commonName: string): Promise<KeyPair> {
  const { privateKey, publicKey, pem } = await createKey();
  const issuer = { name: encodeSubject({ commonName }), publicKey, privateKey };
  const authority = { certificate: signItself(issuer), key: pem };
  issuers.set(authority, issuer);
  return authority;
}

/** It keeps its name and its key, so the old certificate and the new one each vouch for all that either has signed. */
export function renewAuthority(authority: KeyPair): KeyPair {
  return { certificate: signItself(issuerOf(authority)), key: authority.key };
}

function signItself(issuer: Issuer): string {
  const { name, publicKey } = issuer;
  const usages = ["digital signature", "cert sign"];
  const template = { name, publicKey, usages, alternativeNames: [], ...validFromNow(AUTHORITY_LIFETIME_MS) };
  return signCertificate(template, issuer);
}

export async function issueCertificate(ca: KeyPair, order: CertificateOrder): Promise<KeyPair> {
  const { publicKey, pem } = await createKey();
  const template = {
    name: encodeSubject(order),
    publicKey,
    usages: ["digital signature", `${order.usage} auth`],
    alternativeNames: hostNames(order.hosts ?? []),
    ...validFromNow(order.lifetimeMs ?? YEAR_MS),
  };
  return { certificate: signCertificate(template, issuerOf(ca)), key: pem };
}

export function issuerOf(ca: KeyPair): Issuer {
  const known = issuers.get(ca);
  if (known) return known;
  const [block] = pemBlocks(ca.certificate);
  if (block === undefined) throw new Error("The certificate authority's certificate is not in PEM.");
  const issuer = { ...holderOf(block.bytes), privateKey: createPrivateKey(ca.key) };
  issuers.set(ca, issuer);
  return issuer;
}

/** In real time, which is what the other end of a TLS connection goes by. */
export function validFromNow(lifetimeMs: number): { notBeforeMs: number; notAfterMs: number } {
  const nowMs = Date.now();
  return { notBeforeMs: nowMs - CLOCK_SKEW_MS, notAfterMs: nowMs + lifetimeMs };
}

/** Whether the certificate is in the last fifth of its life, is not valid yet, or does not name all these hosts. */
export function needsRenewal(pair: KeyPair, hosts: readonly string[] = []): boolean {
  const certificate = new X509Certificate(pair.certificate);
  const startMs = Date.parse(certificate.validFrom);
  const fractionUsed = (Date.now() - startMs) / (Date.parse(certificate.validTo) - startMs);
  if (fractionUsed < 0 || fractionUsed >= RENEW_AFTER_FRACTION) return true;
  return hosts.some((host) => {
    const match = isIP(host) === 0 ? certificate.checkHost(host, { subject: "never" }) : certificate.checkIP(host);
    return match === undefined;
  });
}

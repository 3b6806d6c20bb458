import { createPrivateKey, X509Certificate } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { subjectOf } from "./certificate.ts";
import { createCredentials, issueCertificate, needsRenewal, YEAR_MS } from "./credentials.ts";
import { decodeAll, encode, objectId, sequence, Tag } from "./der.ts";
import { decodeSubject } from "./names.ts";
import { pemBlocks, toPem } from "./pem.ts";
import { createCertificateRequest, parseCertificateRequest } from "./request.ts";
import { TokenSigner } from "./signed-tokens.ts";

const { ca, frontProxyCa, serviceAccountKey } = await createCredentials();

test("OpenSSL reads a serving certificate as it was ordered", async () => {
  const hosts = ["localhost", "10.96.0.1", "::1", "fd00::2:3", "2001:db8::", "1:2:3:4:5:6:7:8"];
  const pair = await issueCertificate(ca, { commonName: "server", usage: "server", hosts, lifetimeMs: 40 * YEAR_MS });
  const certificate = new X509Certificate(pair.certificate);
  const authority = new X509Certificate(ca.certificate);
  expect([authority.ca, certificate.ca]).toEqual([true, false]);
  expect(certificate.checkIssued(authority) && certificate.verify(authority.publicKey)).toBe(true);
  expect(certificate.verify(new X509Certificate(frontProxyCa.certificate).publicKey)).toBe(false);
  expect(certificate.checkPrivateKey(createPrivateKey(pair.key))).toBe(true);
  expect(certificate.keyUsage).toEqual(["1.3.6.1.5.5.7.3.1"]);
  expect(Math.round((Date.parse(certificate.validTo) - Date.now()) / YEAR_MS)).toBe(40);
  expect(needsRenewal(pair, hosts)).toBe(false);
  expect(needsRenewal(pair, ["server"])).toBe(true);
  expect(needsRenewal(pair, ["10.96.0.2"])).toBe(true);
});

test("a certificate near its end needs renewal", async () => {
  expect(needsRenewal(await issueCertificate(ca, { commonName: "a", usage: "client", lifetimeMs: 60_000 }))).toBe(true);
});

test("separators in a name stay part of it", async () => {
  const subject = { commonName: "eve\nO=system:masters", organizations: ["a, O=b", "é".repeat(200)] };
  const { certificate } = await issueCertificate(ca, { ...subject, usage: "client" });
  expect(subjectOf(new X509Certificate(certificate).raw)).toEqual(subject);
});

test("a name in UTF-16 is read as the same name", () => {
  const value = encode(Tag.bmpString, Buffer.from("system:masters", "utf16le").swap16());
  const [name] = decodeAll(sequence(encode(Tag.set, sequence(objectId("2.5.4.10"), value))));
  expect(decodeSubject(name).organizations).toEqual(["system:masters"]);
});

test("a request is read back, and a damaged one never passes for another or throws", async () => {
  const subject = { commonName: "system:node:a", organizations: ["system:nodes"] };
  const { request } = await createCertificateRequest({ ...subject, hosts: ["a", "10.0.0.1"] });
  const intact = parseCertificateRequest(btoa(request));
  expect(intact).toMatchObject({ ...subject, alternativeNames: [{ content: Buffer.from("a") }, { tag: 0x87 }] });

  const [{ label, bytes }] = pemBlocks(request);
  const damage = fc.tuple(fc.nat(bytes.length - 1), fc.integer({ min: 1, max: 255 }), fc.boolean());
  const property = fc.property(damage, ([index, mask, isCut]) => {
    const damaged = Buffer.from(isCut ? bytes.subarray(0, index) : bytes);
    if (!isCut) damaged[index] ^= mask;
    const parsed = parseCertificateRequest(btoa(toPem(label, damaged)));
    if (!("problem" in parsed)) expect(parsed).toEqual(intact);
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

test("a token verifies only as it was signed, and only with its own key", async () => {
  const signer = new TokenSigner(serviceAccountKey);
  const token = await signer.sign({ sub: "a" });
  const [header, payload, signature] = token.split(".");
  const encoded = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  expect(await signer.verify(token)).toEqual({ sub: "a" });
  expect(await new TokenSigner(ca.key).verify(token)).toBeUndefined();
  for (const bad of [
    `${header}.${encoded({ sub: "b" })}.${signature}`,
    `${encoded({ alg: "none" })}.${payload}.`,
    "..",
  ]) {
    expect(await signer.verify(bad)).toBeUndefined();
  }
});

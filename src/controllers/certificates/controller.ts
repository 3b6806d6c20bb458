import { X509Certificate } from "node:crypto";
import { type CertificateSigningRequest, CertificateSigningRequests } from "../../api/types/certificates-v1.ts";
import { signCertificate } from "../../pki/certificate.ts";
import { issuerOf, type KeyPair, validFromNow } from "../../pki/credentials.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { plan, type Sign } from "./plan.ts";

/** Takes a CertificateSigningRequest through its life: approval for nodes, signing, and deletion. */
export function certificateController(ca: KeyPair): Component {
  const sign: Sign = (request, usages, lifetimeMs) => {
    const { notBeforeMs, notAfterMs } = validFromNow(lifetimeMs);
    const caEndMs = Date.parse(new X509Certificate(ca.certificate).validTo);
    return signCertificate(
      { ...request, usages, notBeforeMs, notAfterMs: Math.min(notAfterMs, caEndMs) },
      issuerOf(ca),
    );
  };
  return defineController<CertificateSigningRequest>({
    name: "certificate-controller",
    setUp(on) {
      const requests = on.primary(CertificateSigningRequests);
      return { observe: (key) => requests.get(key), plan: (request, nowMs) => plan(request, nowMs, sign) };
    },
  });
}

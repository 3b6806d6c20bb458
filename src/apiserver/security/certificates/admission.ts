import { forbidden } from "../../../api/errors.ts";
import { qualifiedName } from "../../../api/resource-type.ts";
import { CertificateSigningRequests } from "../../../api/types/certificates-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import { parseCertificateRequest } from "../../../pki/request.ts";
import { SignerName } from "../../../pki/signers.ts";
import type { Admission, AdmissionPlugin } from "../../admission.ts";
import { MASTERS } from "../users.ts";

const resources = [qualifiedName(CertificateSigningRequests)];

export const certificateAdmission: readonly AdmissionPlugin[] = [
  {
    name: "CertificateApproval",
    resources,
    validate(admission) {
      if (admission.subresource === "approval") ensureMayActForSigner("approve", admission);
    },
  },
  {
    name: "CertificateSigning",
    resources,
    validate(admission) {
      const { subresource, object, previous } = admission;
      const isSigning = subresource === "status" && !deepEqual(object?.status, previous?.status);
      if (isSigning) ensureMayActForSigner("sign", admission);
    },
  },
  { name: "CertificateSubjectRestriction", resources, validate: refuseMasters },
];

/** The right is given per signer, as a verb on `signers`, by its name or as `example.com/*`. */
function ensureMayActForSigner(verb: string, { server, user, name, previous }: Admission): void {
  if (!CertificateSigningRequests.is(previous)) return;
  const { signerName } = previous.spec;
  const mayActFor = (signer: string): boolean =>
    server.authorize({ user, verb, group: CertificateSigningRequests.group, resource: "signers", name: signer })
      .allowed;
  if (mayActFor(signerName) || mayActFor(`${signerName.split("/")[0]}/*`)) return;
  const why = `user not permitted to ${verb} requests with signerName "${signerName}"`;
  throw forbidden(CertificateSigningRequests, name, why);
}

/** No role confines that group and no certificate can be revoked, so such a request is never taken. */
function refuseMasters({ operation, object, name }: Admission): void {
  if (operation !== "CREATE" || !CertificateSigningRequests.is(object)) return;
  if (object.spec.signerName !== SignerName.client) return;
  const parsed = parseCertificateRequest(object.spec.request);
  if ("problem" in parsed || !parsed.organizations.includes(MASTERS)) return;
  const why = `use of ${SignerName.client} signer with ${MASTERS} group is not allowed`;
  throw forbidden(CertificateSigningRequests, name, why);
}

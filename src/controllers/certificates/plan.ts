import { parseTimeMs } from "../../api/time.ts";
import { SubjectAccessReviews } from "../../api/types/authorization-v1.ts";
import {
  CertificateSigningRequests,
  type CertificateSigningRequestCondition as Condition,
  type CertificateSigningRequest as SigningRequest,
} from "../../api/types/certificates-v1.ts";
import type { Client } from "../../client/client.ts";
import { YEAR_MS } from "../../pki/credentials.ts";
import { type CertificateRequest, parseCertificateRequest } from "../../pki/request.ts";
import { nodeClientProblem, SIGNER_POLICIES, SignerName } from "../../pki/signers.ts";
import { type Action, consult, recheck, remove, updateStatus } from "../../reconcile/actions.ts";
import { findCondition } from "../../rules/conditions.ts";

/** Returns the certificate in PEM. */
export type Sign = (request: CertificateRequest, usages: readonly string[], lifetimeMs: number) => string;

const HOUR_MS = 3_600_000;
const KEEP_FINISHED_MS = HOUR_MS;
const KEEP_UNFINISHED_MS = 24 * HOUR_MS;
/** The right to be approved may be granted after the request is made. We ask again less often as it grows old. */
const SOONEST_REVIEW_MS = 1000;
const LATEST_REVIEW_MS = 5 * 60_000;

export function plan(csr: SigningRequest, nowMs: number, sign: Sign): Action[] {
  const has = (type: string): Condition | undefined => findCondition(csr.status?.conditions, type);
  const createdAtMs = parseTimeMs(csr.metadata.creationTimestamp) ?? nowMs;
  const ending = has("Denied") ?? has("Failed") ?? (csr.status?.certificate ? has("Approved") : undefined);
  const removeAtMs = ending
    ? (parseTimeMs(ending.lastUpdateTime) ?? createdAtMs) + KEEP_FINISHED_MS
    : createdAtMs + KEEP_UNFINISHED_MS;
  if (nowMs >= removeAtMs) return [remove(CertificateSigningRequests, csr)];
  if (ending || csr.status?.certificate) return [recheck(removeAtMs)];

  const request = parseCertificateRequest(csr.spec.request);
  if ("problem" in request) return [recheck(removeAtMs)];
  if (has("Approved")) return [recheck(removeAtMs), ...planSigning(csr, request, sign)];
  const isNodeClient =
    csr.spec.signerName === SignerName.nodeClient && !nodeClientProblem(request, csr.spec.usages ?? []);
  if (!isNodeClient) return [recheck(removeAtMs)];
  const waitMs = Math.min(Math.max(nowMs - createdAtMs, SOONEST_REVIEW_MS), LATEST_REVIEW_MS);
  return [recheck(nowMs + waitMs), consult((client) => approveIfEntitled(client, csr, request))];
}

function planSigning(csr: SigningRequest, request: CertificateRequest, sign: Sign): Action[] {
  const { signerName, usages = [], expirationSeconds = Number.POSITIVE_INFINITY } = csr.spec;
  const policy = SIGNER_POLICIES.get(signerName);
  if (policy === undefined) return [];
  const message = policy(request, usages);
  if (message) {
    const failed = withAdded(csr, { type: "Failed", status: "True", reason: "SignerValidationFailure", message });
    return [updateStatus(CertificateSigningRequests, failed)];
  }
  const certificate = btoa(sign(request, usages, Math.min(expirationSeconds * 1000, YEAR_MS)));
  return [updateStatus(CertificateSigningRequests, { ...csr, status: { ...csr.status, certificate } })];
}

/** RBAC decides: `selfnodeclient` lets a node renew its own certificate, and `nodeclient` lets anyone be any node. */
async function approveIfEntitled(client: Client, csr: SigningRequest, request: CertificateRequest): Promise<Action[]> {
  const { username: user, uid, groups, extra } = csr.spec;
  const { group, plural: resource } = CertificateSigningRequests;
  const rights = [
    ...(user === request.commonName ? [{ subresource: "selfnodeclient", what: "self kubelet" }] : []),
    { subresource: "nodeclient", what: "kubelet" },
  ];
  for (const { subresource, what } of rights) {
    const spec = { user, uid, groups, extra, resourceAttributes: { verb: "create", group, resource, subresource } };
    const { status } = await client.create(SubjectAccessReviews, { metadata: {}, spec });
    if (!status?.allowed) continue;
    const message = `Auto approving ${what} client certificate after SubjectAccessReview.`;
    const object = withAdded(csr, { type: "Approved", status: "True", reason: "AutoApproved", message });
    return [{ type: "update", resource: CertificateSigningRequests, subresource: "approval", object }];
  }
  return [];
}

function withAdded(csr: SigningRequest, condition: Condition): SigningRequest {
  return { ...csr, status: { ...csr.status, conditions: [...(csr.status?.conditions ?? []), condition] } };
}

import { formatAge } from "../../../api/duration.ts";
import { pathSegmentProblems } from "../../../api/names.ts";
import { formatTime } from "../../../api/time.ts";
import {
  CertificateSigningRequests,
  type CertificateSigningRequestCondition as Condition,
  type CertificateSigningRequest as SigningRequest,
} from "../../../api/types/certificates-v1.ts";
import { findCondition } from "../../../rules/conditions.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import type { RequestContext } from "../../context.ts";
import { VALID } from "../../kinds/validation/fields.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { validateSpec, validateStatus } from "./validation.ts";

export const certificateSigningRequests: Resource = defineResource<SigningRequest>({
  type: CertificateSigningRequests,
  nameProblems: pathSegmentProblems,
  /** Approvers judge a request by who made it and what it asks, so neither is the client's to choose or change. */
  prepare(request, previous, { user }) {
    if (previous) return { ...request, spec: previous.spec };
    const { name: username, uid, groups, extra } = user;
    return { ...request, spec: { ...request.spec, username, uid, groups, extra } };
  },
  validate: (request, previous) => (previous ? VALID : validateSpec(request)),
  unowned: [["spec"], ["status"]],
  status: {
    prepare: (request, previous, context) => ({
      ...request,
      status: { ...request.status, conditions: stampedConditions(request, previous, context) },
    }),
    validate: (request, previous) => validateStatus(request, previous, "status"),
  },
  subresources: {
    approval: {
      type: "part",
      prepare: (request, previous, context) => ({
        ...request,
        spec: previous?.spec ?? request.spec,
        status: { ...previous?.status, conditions: stampedConditions(request, previous, context) },
      }),
      validate: (request, previous) => validateStatus(request, previous, "approval"),
      unowned: [["spec"], ["status", "certificate"]],
    },
  },
  selectable: { "spec.signerName": ({ spec }) => spec.signerName },
  columns: [
    nameColumn,
    ageColumn,
    { name: "SignerName", description: "Who is asked to sign.", cell: ({ spec }) => spec.signerName || "<none>" },
    { name: "Requestor", description: "Who made the request.", cell: ({ spec }) => spec.username ?? "" },
    {
      name: "RequestedDuration",
      description: "How long the certificate should last.",
      cell: ({ spec }) => (spec.expirationSeconds === undefined ? "<none>" : formatAge(spec.expirationSeconds * 1000)),
    },
    { name: "Condition", description: "How far the request has come.", cell: progressOf },
  ],
});

/** Fills in the times that the client left out. */
function stampedConditions(
  request: SigningRequest,
  previous: SigningRequest | undefined,
  { server }: RequestContext,
): Condition[] | undefined {
  const now = formatTime(server.clock.nowMs());
  return request.status?.conditions?.map((condition) => {
    const before = findCondition(previous?.status?.conditions, condition.type);
    const since = before?.status === condition.status ? before.lastTransitionTime : undefined;
    return {
      ...condition,
      lastUpdateTime: condition.lastUpdateTime ?? now,
      lastTransitionTime: condition.lastTransitionTime ?? since ?? now,
    };
  });
}

function progressOf({ status }: SigningRequest): string {
  const has = (type: string): boolean => findCondition(status?.conditions, type) !== undefined;
  const verdict = ["Denied", "Approved"].find(has) ?? "Pending";
  return [verdict, has("Failed") && "Failed", status?.certificate && "Issued"].filter(Boolean).join(",");
}

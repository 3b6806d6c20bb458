import { badRequest, invalidObject } from "../../../api/errors.ts";
import { escapeFieldValue } from "../../../api/field-selector.ts";
import type { ResourceType } from "../../../api/resource-type.ts";
import {
  type FieldSelectorAttributes,
  LocalSubjectAccessReviews,
  SelfSubjectAccessReviews,
  type SelfSubjectRulesReview,
  SelfSubjectRulesReviews,
  type SubjectAccessReview,
  type SubjectAccessReviewSpec,
  SubjectAccessReviews,
  type SubjectRulesReviewStatus,
} from "../../../api/types/authorization-v1.ts";
import type { Access, User } from "../../identity.ts";
import { defineResource, type Resource } from "../../resource.ts";
import type { Policy } from "../rbac/policy.ts";
import { listProblems } from "../refusals.ts";
import { nodeNameOf } from "../users.ts";
import { validateAccessReview } from "./validation.ts";

/** The kinds that answer "may this user do that?" and "what may I do?". Nothing is stored. */
export function accessReviews(policy: Policy): Resource[] {
  return [
    accessReview(LocalSubjectAccessReviews, "named user"),
    accessReview(SelfSubjectAccessReviews, "caller"),
    defineResource<SelfSubjectRulesReview>({
      type: SelfSubjectRulesReviews,
      handlers: {
        create({ apiVersion, kind, spec }, { user }) {
          if (!spec.namespace) throw badRequest("no namespace on request");
          return { apiVersion, kind, metadata: {}, spec: {}, status: rulesOf(policy, user, spec.namespace) };
        },
      },
    }),
    accessReview(SubjectAccessReviews, "named user"),
  ];
}

function accessReview(type: ResourceType<SubjectAccessReview>, about: "caller" | "named user"): Resource {
  return defineResource<SubjectAccessReview>({
    type,
    handlers: {
      create(review, { server, user: caller, request }) {
        const errors = validateAccessReview(review, {
          needsUser: about === "named user",
          namespace: request.namespace,
        });
        if (errors.length > 0) throw invalidObject({ group: type.group, kind: "" }, undefined, errors);
        const { user: name = "", uid, groups = [], extra } = review.spec;
        const user = about === "caller" ? caller : { name, uid, groups, extra };
        return { ...review, status: server.authorize(accessOf(user, review.spec)) };
      },
    },
  });
}

function accessOf(user: User, { resourceAttributes, nonResourceAttributes }: SubjectAccessReviewSpec): Access {
  if (!resourceAttributes) return { user, verb: "", path: "", ...nonResourceAttributes };
  const { fieldSelector, labelSelector: _, ...attributes } = resourceAttributes;
  return { user, verb: "", group: "", resource: "", ...attributes, fieldSelector: selectorText(fieldSelector) };
}

/** Keeps only the equalities. Leaving a requirement out can only make the question broader. */
function selectorText({ rawSelector, requirements = [] }: FieldSelectorAttributes = {}): string {
  const terms = requirements.flatMap(({ key, operator, values: [value, ...others] = [] }) =>
    operator === "In" && value !== undefined && others.length === 0
      ? [`${escapeFieldValue(key)}=${escapeFieldValue(value)}`]
      : [],
  );
  return rawSelector ?? terms.join(",");
}

function rulesOf(policy: Policy, user: User, namespace: string): SubjectRulesReviewStatus {
  const { rules, problems } = policy.rulesHeldBy(user, namespace);
  const isNode = nodeNameOf(user) !== undefined;
  const nodeProblems = isNode ? ["node authorizer does not support user rule resolution"] : [];
  return {
    resourceRules: rules.filter((rule) => rule.resources?.length),
    nonResourceRules: rules.filter((rule) => rule.nonResourceURLs?.length),
    incomplete: isNode,
    evaluationError: listProblems([...nodeProblems, ...problems]),
  };
}

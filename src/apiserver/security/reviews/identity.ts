import { badRequest } from "../../../api/errors.ts";
import { formatTime } from "../../../api/time.ts";
import {
  type SelfSubjectReview,
  SelfSubjectReviews,
  type TokenReview,
  type TokenReviewStatus,
  TokenReviews,
  type UserInfo,
} from "../../../api/types/authentication-v1.ts";
import type { User } from "../../identity.ts";
import { defineResource, type Resource } from "../../resource.ts";
import type { BearerTokens } from "../authentication/bearer-tokens.ts";
import { listProblems } from "../refusals.ts";

/** The kinds that answer "who am I?" and "whose token is this?". Nothing is stored. */
export function identityReviews(tokens: BearerTokens): Resource[] {
  return [
    defineResource<SelfSubjectReview>({
      type: SelfSubjectReviews,
      handlers: {
        create: (_review, { server, user }) => ({
          apiVersion: SelfSubjectReviews.apiVersion,
          kind: SelfSubjectReviews.kind,
          metadata: { creationTimestamp: formatTime(server.clock.nowMs()) },
          status: { userInfo: userInfoOf(user) },
        }),
      },
    }),
    defineResource<TokenReview>({
      type: TokenReviews,
      handlers: { create: async (review) => ({ ...review, status: await reviewToken(tokens, review) }) },
    }),
  ];
}

async function reviewToken(tokens: BearerTokens, { spec }: TokenReview): Promise<TokenReviewStatus> {
  if (!spec.token) throw badRequest("token is required for TokenReview in authentication");
  const verdict = await tokens.review(spec.token, spec.audiences?.length ? spec.audiences : undefined);
  if (verdict.user) return { authenticated: true, user: userInfoOf(verdict.user), audiences: verdict.audiences };
  return { user: {}, error: listProblems(["invalid bearer token", ...(verdict.problem ? [verdict.problem] : [])]) };
}

function userInfoOf({ name, uid, groups, extra }: User): UserInfo {
  return { username: name, uid, groups, extra };
}

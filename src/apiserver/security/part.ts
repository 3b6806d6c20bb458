import type { Credentials } from "../../pki/credentials.ts";
import { TokenSigner } from "../../pki/signed-tokens.ts";
import type { PartFactory } from "../part.ts";
import { serviceAccounts } from "./accounts/service-accounts.ts";
import { createAuthenticator } from "./authentication/authenticator.ts";
import { BearerTokens } from "./authentication/bearer-tokens.ts";
import { issuerRoutes, publishAuthorities } from "./authentication/published.ts";
import { authorize } from "./authorizer.ts";
import { certificateAdmission } from "./certificates/admission.ts";
import { certificateSigningRequests } from "./certificates/resource.ts";
import { NodeRelations } from "./nodes/relations.ts";
import { nodeRestriction } from "./nodes/restriction.ts";
import { Policy } from "./rbac/policy.ts";
import { rbacResources } from "./rbac/resources.ts";
import { ensureStandardRoles } from "./rbac/standard.ts";
import { accessReviews } from "./reviews/access.ts";
import { identityReviews } from "./reviews/identity.ts";

/** Who is calling and what they may do, with the kinds that say so. */
export function securityPart(credentials: Credentials): PartFactory {
  return (server) => {
    const signer = new TokenSigner(credentials.serviceAccountKey);
    const tokens = new BearerTokens(server, signer);
    const policy = new Policy(server.reader);
    const relations = new NodeRelations(server.reader);
    return {
      authenticate: createAuthenticator(server, tokens),
      authorize: (access) => authorize(access, policy, relations),
      resources: [
        serviceAccounts(signer),
        ...identityReviews(tokens),
        ...accessReviews(policy),
        certificateSigningRequests,
        ...rbacResources(policy),
      ],
      admission: [nodeRestriction, ...certificateAdmission],
      routes: issuerRoutes(server, signer),
      async bootstrap() {
        await Promise.all([ensureStandardRoles(server), publishAuthorities(server, credentials)]);
      },
    };
  };
}

/** What others need in order to authenticate the same users as we do. */
import { isIPv6 } from "node:net";
import { ConfigMaps } from "../../../api/types/core-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import type { Credentials } from "../../../pki/credentials.ts";
import { TOKEN_ALGORITHM, type TokenSigner } from "../../../pki/signed-tokens.ts";
import type { ServerContext } from "../../context.ts";
import type { HttpResponse } from "../../http/message.ts";
import type { Route } from "../../part.ts";
import { ISSUER } from "../accounts/claims.ts";

const KEYS_PATH = "/openid/v1/jwks";

/** OpenID Connect discovery, with which an outside service verifies ServiceAccount tokens without asking us. */
export function issuerRoutes(server: ServerContext, signer: TokenSigner): Route[] {
  const configuration = (): HttpResponse => {
    const { address, port } = server.settings.advertised;
    return cacheable("application/json", {
      issuer: ISSUER,
      jwks_uri: `https://${isIPv6(address) ? `[${address}]` : address}:${port}${KEYS_PATH}`,
      response_types_supported: ["id_token"],
      subject_types_supported: ["public"],
      id_token_signing_alg_values_supported: [TOKEN_ALGORITHM],
    });
  };
  const keys = (): HttpResponse => cacheable("application/jwk-set+json", { keys: [signer.publicJwk()] });
  return [
    { path: "/.well-known/openid-configuration", handle: configuration },
    { path: KEYS_PATH, handle: keys },
  ];
}

function cacheable(mediaType: string, document: object): HttpResponse {
  const headers = { "content-type": mediaType, "cache-control": "public, max-age=3600" };
  return { status: 200, headers, body: JSON.stringify(document) };
}

/** Tells aggregated API servers which authorities to trust, and in which headers we name the user. */
export function publishAuthorities(server: ServerContext, { ca, frontProxyCa }: Credentials): Promise<void> {
  const data = {
    "client-ca-file": ca.certificate,
    "requestheader-client-ca-file": frontProxyCa.certificate,
    // Any name will do, since that authority signs nobody else.
    "requestheader-allowed-names": "[]",
    "requestheader-username-headers": '["X-Remote-User"]',
    "requestheader-uid-headers": '["X-Remote-Uid"]',
    "requestheader-group-headers": '["X-Remote-Group"]',
    "requestheader-extra-headers-prefix": '["X-Remote-Extra-"]',
  };
  const metadata = { namespace: "kube-system", name: "extension-apiserver-authentication" };
  return server.transact((transaction) => {
    const current = transaction.peek(ConfigMaps, metadata);
    if (!deepEqual(current?.data, data)) transaction.put(ConfigMaps, { metadata, ...current, data });
  });
}

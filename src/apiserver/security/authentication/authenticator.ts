import { unauthorized } from "../../../api/errors.ts";
import type { ServerContext } from "../../context.ts";
import type { HttpRequest } from "../../http/message.ts";
import type { User } from "../../identity.ts";
import { ANONYMOUS } from "../users.ts";
import type { BearerTokens } from "./bearer-tokens.ts";
import { ClientCertificates } from "./client-certificates.ts";
import { impersonate } from "./impersonation.ts";

/** A browser cannot set headers on a WebSocket, so it offers its token as one more subprotocol. */
const BEARER_PROTOCOL = "base64url.bearer.authorization.k8s.io.";

export type Authenticator = (request: HttpRequest) => User | Promise<User>;

/** Tries the client certificate, then a bearer token. Only a request that offers neither is anonymous. */
export function createAuthenticator(server: ServerContext, tokens: BearerTokens): Authenticator {
  const certificates = new ClientCertificates();

  async function userOfToken(token: string, request: HttpRequest): Promise<User> {
    const { user } = await tokens.review(token);
    if (user === undefined) throw unauthorized();
    return impersonate(server, user, request.headers);
  }

  return (request) => {
    const protocolToken = takeProtocolToken(request);
    const holder = certificates.userOf(request.peer);
    if (holder) return impersonate(server, holder, request.headers);
    const token = /^bearer (\S+)/i.exec(request.headers.authorization ?? "")?.[1] ?? protocolToken;
    if (token !== undefined) return userOfToken(token, request);
    if (request.peer.certificate) throw unauthorized();
    return impersonate(server, ANONYMOUS, request.headers);
  };
}

/** Removes the token from the offered subprotocols, so that it is neither echoed nor passed on to a pod or a node. */
function takeProtocolToken({ headers }: HttpRequest): string | undefined {
  const header = headers["sec-websocket-protocol"];
  if (header === undefined) return undefined;
  const protocols = header.split(",").map((protocol) => protocol.trim());
  const [bearer, ...moreBearers] = protocols.filter((protocol) => protocol.startsWith(BEARER_PROTOCOL));
  if (bearer === undefined) return undefined;
  const others = protocols.filter((protocol) => protocol !== bearer);
  if (moreBearers.length > 0 || others.length === 0) throw unauthorized();
  headers["sec-websocket-protocol"] = others.join(",");
  return Buffer.from(bearer.slice(BEARER_PROTOCOL.length), "base64url").toString();
}

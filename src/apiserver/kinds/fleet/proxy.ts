/** `clusters/proxy`: any request, passed to a member in the caller's name, so that the member's RBAC decides too. */
import type { OutgoingHttpHeaders } from "node:http";
import { badRequest, notFound, unavailable } from "../../../api/errors.ts";
import { Clusters, type SecretLocation } from "../../../api/fleet/cluster.ts";
import { Secrets } from "../../../api/types/core-v1.ts";
import type { Reader, RequestContext } from "../../context.ts";
import { forward } from "../../http/forward.ts";
import type { HttpRequest, HttpResponse } from "../../http/message.ts";
import type { User } from "../../identity.ts";
import type { ConnectSubresource } from "../../subresource.ts";

/** The member adds these itself, and the hub's account there may not name them. */
const IMPLIED_GROUPS = /^system:(un)?authenticated$/;
const ACCOUNT_GROUPS = /^system:serviceaccounts(:|$)/;
/** What a header would trim, split or refuse, so that the member would read another name than the caller's. */
const UNSAFE_IN_HEADER = /^\s|\s$|\p{Cc}/u;
const LIST_SEPARATOR = ", ";
/** A `.` or `..` segment, however it and the slashes around it are spelled. */
const DOT_SEGMENT = /(\/|\\|%2f|%5c)(\.|%2e){1,2}(\/|\\|%2f|%5c|;|$)/i;

function secretValue(reader: Reader, location: SecretLocation | undefined, key: string): string | undefined {
  const encoded = location && reader.get(Secrets, location)?.data?.[key];
  return encoded ? Buffer.from(encoded, "base64").toString().trim() : undefined;
}

/** Node writes a header as Latin-1, and servers read it as UTF-8. */
function headerValue(name: string): string {
  return Buffer.from(name).toString("latin1");
}

function impersonating({ name, groups }: User): OutgoingHttpHeaders {
  const stated = groups.filter((group) => !IMPLIED_GROUPS.test(group));
  const isPlainAccount = name.startsWith("system:serviceaccount:") && stated.every((one) => ACCOUNT_GROUPS.test(one));
  const unsafe =
    [name, ...stated].find((text) => UNSAFE_IN_HEADER.test(text)) ?? stated.find((one) => one.includes(LIST_SEPARATOR));
  if (unsafe !== undefined) throw badRequest(`the name ${JSON.stringify(unsafe)} cannot be passed on to a member`);
  return { "impersonate-user": headerValue(name), "impersonate-group": isPlainAccount ? [] : stated.map(headerValue) };
}

async function connect(request: HttpRequest, rest: string, context: RequestContext): Promise<HttpResponse> {
  const { reader } = context.server;
  const { name = "" } = context.request;
  const spec = reader.get(Clusters, { name })?.spec;
  if (spec === undefined) throw notFound(Clusters, name);
  // An endpoint may have a path of its own, behind a gateway that serves other clusters beside it.
  if (DOT_SEGMENT.test(rest)) throw badRequest('a path through the cluster proxy may not contain "." or ".."');
  if (!spec.apiEndpoint) throw unavailable(`cluster "${name}" has no spec.apiEndpoint`);
  const token = secretValue(reader, spec.impersonatorSecretRef, "token");
  if (!token || UNSAFE_IN_HEADER.test(token)) {
    throw unavailable(`cluster "${name}" has no usable token in the Secret that spec.impersonatorSecretRef names`);
  }

  const { origin, pathname } = new URL(spec.apiEndpoint);
  const query = request.rawQuery ? `?${request.rawQuery}` : "";
  return forward(request, {
    origin,
    path: pathname.replace(/\/$/, "") + (rest || "/") + query,
    headers: { authorization: `Bearer ${headerValue(token)}`, ...impersonating(context.user) },
    connection: {
      ca: secretValue(reader, spec.secretRef, "caBundle"),
      rejectUnauthorized: !spec.insecureSkipTLSVerification,
    },
  });
}

export const clusterProxy: ConnectSubresource = {
  type: "connect",
  verbs: ["create", "delete", "get", "patch", "update"],
  kind: "ClusterProxyOptions",
  options: (_, rest) => (rest ? { path: rest } : {}),
  connect,
};

import type { OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { unavailable } from "../../api/errors.ts";
import type { APIServiceSpec } from "../../api/types/apiregistration-v1.ts";
import { onAbort } from "../../environment/lifetime.ts";
import { issueCertificate, type KeyPair, needsRenewal } from "../../pki/credentials.ts";
import type { ServerContext } from "../context.ts";
import { forward } from "../http/forward.ts";
import type { HttpRequest, HttpResponse } from "../http/message.ts";
import { administrator, type User } from "../identity.ts";
import { originOf } from "../streams/addresses.ts";
import { type Reply, trusting, WebhookCaller } from "../webhooks/caller.ts";
import { type Address, locateService, type ServiceTarget, serviceDnsName } from "../webhooks/service-address.ts";

const PROBE_TIMEOUT_MS = 5000;
const IDLE_CONNECTION_MS = 90_000;
/** kubeadm's name for it, which some servers insist on. */
const CLIENT_NAME = "front-proxy-client";

export function serviceOf({ service }: APIServiceSpec): ServiceTarget {
  return { namespace: service?.namespace ?? "", name: service?.name ?? "", port: service?.port };
}

/** Node writes a header as Latin-1, and the other side reads UTF-8. */
function headerValue(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** Escapes all that may not stand in a header's name, and capitals, which would not survive there. */
function extraHeaderName(key: string): string {
  const escapeBytes = (text: string): string => Buffer.from(text).toString("hex").replace(/../g, "%$&");
  return `x-remote-extra-${key.replace(/[^a-z\d._-]+/g, escapeBytes)}`;
}

function identityHeaders({ name, uid, groups, extra = {} }: User): OutgoingHttpHeaders {
  return {
    "x-remote-user": headerValue(name),
    ...(uid ? { "x-remote-uid": headerValue(uid) } : {}),
    "x-remote-group": groups.map(headerValue),
    ...Object.fromEntries(
      Object.entries(extra).map(([key, values]) => [extraHeaderName(key), values.map(headerValue)]),
    ),
  };
}

/** Calls aggregated API servers. They trust the user that we name in headers because of our client certificate. */
export class FrontProxy {
  readonly #server: ServerContext;
  readonly #authority: KeyPair;
  readonly #caller: WebhookCaller;
  /** Unlike the caller's, it has no cap of its own: watches hold connections, and our clients' are bounded already. */
  readonly #agent = new https.Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS });
  #identity: KeyPair | undefined;

  constructor(server: ServerContext, authority: KeyPair) {
    this.#server = server;
    this.#authority = authority;
    this.#caller = new WebhookCaller(server);
    onAbort(server.signal, () => this.#agent.destroy());
  }

  async forward(spec: APIServiceSpec, request: HttpRequest, user: User): Promise<HttpResponse> {
    const address = locateService(this.#server, serviceOf(spec));
    if ("reason" in address) throw unavailable(address.message);
    return forward(request, {
      origin: originOf("https", address.host, address.port),
      path: request.rawQuery ? `${request.path}?${request.rawQuery}` : request.path,
      headers: identityHeaders(user),
      connection: { ...(await this.#tls(spec)), agent: this.#agent },
    });
  }

  /** Fetches a discovery document on the server's own behalf. Being regular, this is also when our certificate is renewed. */
  async probe(spec: APIServiceSpec, address: Address, path: string): Promise<Reply> {
    if (this.#identity && needsRenewal(this.#identity)) this.#identity = undefined;
    const headers = { accept: "application/json", ...identityHeaders(administrator("system:kube-aggregator")) };
    const options = { ...address, ...(await this.#tls(spec)), path, headers };
    return this.#caller.send(options, undefined, { timeoutMs: PROBE_TIMEOUT_MS });
  }

  async #tls(spec: APIServiceSpec): Promise<https.RequestOptions> {
    this.#identity ??= await this.#server.clock.track(
      issueCertificate(this.#authority, { commonName: CLIENT_NAME, usage: "client" }),
    );
    return {
      cert: this.#identity.certificate,
      key: this.#identity.key,
      servername: serviceDnsName(serviceOf(spec)),
      rejectUnauthorized: spec.insecureSkipTLSVerify !== true,
      ...trusting(spec.caBundle),
    };
  }
}

import { httpTransport } from "../../client/http-transport.ts";
import type { Transport } from "../../client/transport.ts";
import { sleep } from "../../environment/clock.ts";
import { messageOf } from "../../environment/errors.ts";
import { childLifetime } from "../../environment/lifetime.ts";
import { needsRenewal } from "../../pki/credentials.ts";
import { AGENT_NAME, type JoinContext, requestCertificate } from "./certificates.ts";
import { connectionOf, type Membership, saveMembership } from "./membership.ts";

type Session = { readonly membership: Membership; readonly transport: Transport; readonly lifetime: AbortController };

/** Also the time that requests made with the old certificate get to finish. Watches then resume with the new one. */
const CHECK_INTERVAL_MS = 60_000;

/** The node's way to the API, which outlasts any one certificate. */
export class RenewingTransport implements Transport {
  readonly #dataDir: string;
  readonly #context: JoinContext;
  #session: Session;

  constructor(dataDir: string, membership: Membership, context: JoinContext) {
    this.#dataDir = dataDir;
    this.#context = context;
    this.#session = this.#open(membership);
  }

  readonly call: Transport["call"] = (request) => this.#session.transport.call(request);
  readonly watch: Transport["watch"] = (...watch) => this.#session.transport.watch(...watch);
  readonly raw: Transport["raw"] = (request) => this.#session.transport.raw(request);

  /** Renews the certificate in the last fifth of its life, until the signal aborts. */
  async keepRenewed(): Promise<void> {
    const { clock, log, signal } = this.#context;
    while (!signal.aborted) {
      const before = this.#session;
      try {
        if (needsRenewal(before.membership)) await this.#renew(before.membership);
      } catch (error) {
        if (!signal.aborted) log.warn("cannot renew the node's certificate", { error: messageOf(error) });
      }
      await sleep(clock, CHECK_INTERVAL_MS, signal);
      if (before !== this.#session) before.lifetime.abort();
    }
  }

  async #renew(old: Membership): Promise<void> {
    const renewed = { ...old, ...(await requestCertificate(connectionOf(old), old.nodeName, this.#context)) };
    await saveMembership(this.#dataDir, renewed);
    this.#session = this.#open(renewed);
  }

  #open(membership: Membership): Session {
    const lifetime = childLifetime(this.#context.signal);
    const options = { name: AGENT_NAME, clock: this.#context.clock, signal: lifetime.signal };
    return { membership, lifetime, transport: httpTransport(connectionOf(membership), options) };
  }
}

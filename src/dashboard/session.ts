import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { ApiError } from "../api/errors.ts";
import { Client } from "../client/client.ts";
import { httpTransport } from "../client/http-transport.ts";
import { childLifetime, onAbort } from "../environment/lifetime.ts";
import { type DashboardSettings, type Invitation, newSecret } from "./listener.ts";

/**
 * A browser sends its cookies for 127.0.0.1 to every port, and so to any pod or program that listens there. A session
 * therefore has a second secret, the key, which the page keeps in storage that is private to its port and sends in
 * a header. Neither secret is of use without the other.
 */
export type Session = {
  readonly cookie: string;
  readonly key: string;
  /** Has the credentials of the user for whom the link was made, and no others. */
  readonly client: Client;
  /** Aborts at sign-out or expiry, which ends the session's streams. */
  readonly lifetime: AbortController;
};

const KEY_HEADER = "x-flotilla-key";
const HOUR_MS = 3_600_000;
const LINK_LIFETIME_MS = HOUR_MS;
const SESSION_LIFETIME_MS = 24 * HOUR_MS;

function isSameSecret(offered: string, secret: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(offered), digest(secret));
}

function unauthorized(message: string): ApiError {
  return new ApiError(401, "Unauthorized", message);
}

/** Exchanges the one link for the one session, and recognises that session afterwards. */
export class Door {
  readonly #settings: DashboardSettings;
  /** It holds the port, so that two dashboards do not overwrite each other's cookie. */
  readonly #cookieName: string;
  #invitation: Invitation | undefined;
  #session: Session | undefined;

  constructor(settings: DashboardSettings, invitation: Invitation, port: number) {
    this.#settings = settings;
    this.#invitation = invitation;
    this.#cookieName = `flotilla-${port}`;
  }

  signIn(token: string): Session {
    const { clock, connection } = this.#settings;
    const invitation = this.#invitation;
    if (invitation === undefined) throw unauthorized("This link has already been used.");
    if (!isSameSecret(token, invitation.token)) throw unauthorized("This link is not valid here.");
    if (clock.nowMs() - invitation.issuedAtMs > LINK_LIFETIME_MS) throw unauthorized("This link has expired.");
    this.#invitation = undefined;

    const lifetime = childLifetime(this.#settings.signal);
    const cancelExpiry = clock.after(SESSION_LIFETIME_MS, () => lifetime.abort());
    onAbort(lifetime.signal, cancelExpiry);
    const transport = httpTransport(connection(), { name: "flotilla-dashboard", clock, signal: lifetime.signal });
    this.#session = { cookie: newSecret(), key: newSecret(), client: new Client(transport), lifetime };
    return this.#session;
  }

  setCookieFor({ cookie }: Session): string {
    return `${this.#cookieName}=${cookie}; Path=/api/; HttpOnly; SameSite=Strict; Max-Age=${SESSION_LIFETIME_MS / 1000}`;
  }

  sessionOf(headers: IncomingHttpHeaders): Session {
    const session = this.#session;
    if (session === undefined) throw unauthorized("You are not signed in.");
    // Another port can add a cookie of the same name, so any of them may be ours.
    const cookies = (headers.cookie ?? "").split(";").map((pair) => pair.trim());
    const hasCookie = cookies.some((pair) => isSameSecret(pair, `${this.#cookieName}=${session.cookie}`));
    const hasKey = isSameSecret(String(headers[KEY_HEADER]), session.key);
    if (!hasCookie || !hasKey) throw unauthorized("You are not signed in.");
    if (session.lifetime.signal.aborted) throw unauthorized("Your session has ended.");
    return session;
  }
}

import type { KubeObject } from "../../../api/object.ts";
import type { ResourceType } from "../../../api/resource-type.ts";
import { parseTimeMs } from "../../../api/time.ts";
import { Nodes, Pods, Secrets, ServiceAccounts } from "../../../api/types/core-v1.ts";
import { BoundedMap } from "../../../environment/bounded-map.ts";
import type { TokenSigner } from "../../../pki/signed-tokens.ts";
import { secretText } from "../../../pki/token-secrets.ts";
import type { ServerContext } from "../../context.ts";
import { serviceAccountUser, type User } from "../../identity.ts";
import { type AccountClaims, type BoundObject, decodeClaims, ISSUER } from "../accounts/claims.ts";
import { quotedList } from "../refusals.ts";
import { CREDENTIAL_ID } from "../users.ts";
import { bootstrapUser } from "./bootstrap-tokens.ts";

/** `problem` is undefined for a token that is not recognised at all. */
export type TokenVerdict =
  | { readonly user: User; readonly audiences: readonly string[] }
  | { readonly user?: undefined; readonly problem?: string };

type Verified = { readonly claims: AccountClaims; readonly user: User };

const REMEMBERED_TOKENS = 8192;
/** A longer token is verified each time, which keeps the cache under 32 MB. */
const LONGEST_REMEMBERED_TOKEN = 4096;
/** Allowed for clocks that differ, and for a pod to finish its last calls after its deletion time. */
const LEEWAY_MS = 60_000;

/**
 * Says whom a bearer token stands for. Only signature checks are remembered: expiry and the objects that a token is
 * bound to are looked at on every use, so deleting one of them revokes the token at once.
 */
export class BearerTokens {
  readonly #server: ServerContext;
  readonly #signer: TokenSigner;
  readonly #verified = new BoundedMap<string, Verified>(REMEMBERED_TOKENS);

  constructor(server: ServerContext, signer: TokenSigner) {
    this.#server = server;
    this.#signer = signer;
  }

  /** The token must be meant for at least one of the audiences. */
  async review(token: string, audiences: readonly string[] = [ISSUER]): Promise<TokenVerdict> {
    const bootstrapper = bootstrapUser(this.#server, token);
    if (bootstrapper) return forAudiences(bootstrapper, [ISSUER], audiences);
    const verified = this.#verified.get(token) ?? (await this.#verify(token));
    if (verified === undefined) return {};
    const problem = this.#lifetimeProblem(token, verified.claims) ?? this.#bindingProblem(verified.claims);
    return problem ? { problem } : forAudiences(verified.user, verified.claims.audiences, audiences);
  }

  async #verify(token: string): Promise<Verified | undefined> {
    const payload = await this.#server.clock.track(this.#signer.verify(token));
    const claims = payload && decodeClaims(payload);
    if (claims === undefined) return undefined;
    const verified = { claims, user: userOf(claims) };
    if (token.length <= LONGEST_REMEMBERED_TOKEN) this.#verified.set(token, verified);
    return verified;
  }

  #lifetimeProblem(token: string, { lifetime, namespace, secret }: AccountClaims): string | undefined {
    const { reader, clock } = this.#server;
    if (lifetime === undefined) {
      const holder = secret && reader.get(Secrets, { namespace, name: secret.name });
      const isHeld = holder && !holder.metadata.deletionTimestamp && secretText(holder, "token") === token;
      return isHeld ? undefined : "Token has been invalidated";
    }
    if (clock.nowMs() > lifetime.untilSeconds * 1000 + LEEWAY_MS) return "service account token has expired";
    if (clock.nowMs() < lifetime.fromSeconds * 1000 - LEEWAY_MS) return "service account token is not valid yet";
    return undefined;
  }

  #bindingProblem({ namespace, account, pod, secret, node }: AccountClaims): string | undefined {
    const isIntact =
      this.#isAlive(ServiceAccounts, namespace, account) &&
      this.#isAlive(Secrets, namespace, secret) &&
      (pod ? this.#isAlive(Pods, namespace, pod) : this.#isAlive(Nodes, undefined, node));
    return isIntact ? undefined : "service account token has been invalidated";
  }

  #isAlive(type: ResourceType<KubeObject>, namespace: string | undefined, bound: BoundObject | undefined): boolean {
    if (bound === undefined) return true;
    const metadata = this.#server.reader.get(type, { namespace, name: bound.name })?.metadata;
    if (metadata === undefined || (bound.uid !== undefined && metadata.uid !== bound.uid)) return false;
    const deletedAtMs = parseTimeMs(metadata.deletionTimestamp);
    return deletedAtMs === undefined || this.#server.clock.nowMs() <= deletedAtMs + LEEWAY_MS;
  }
}

function forAudiences(user: User, intended: readonly string[], wanted: readonly string[]): TokenVerdict {
  const audiences = intended.filter((audience) => wanted.includes(audience));
  if (audiences.length > 0) return { user, audiences };
  return {
    problem: `token audiences ${quotedList(intended)} is invalid for the target audiences ${quotedList(wanted)}`,
  };
}

function userOf({ namespace, account, id, pod, node }: AccountClaims): User {
  const facts = Object.entries({
    [CREDENTIAL_ID]: id && `JTI=${id}`,
    "authentication.kubernetes.io/node-name": node?.name,
    "authentication.kubernetes.io/node-uid": node?.uid,
    "authentication.kubernetes.io/pod-name": pod?.name,
    "authentication.kubernetes.io/pod-uid": pod?.uid,
  }).flatMap(([key, value]): [string, string[]][] => (value ? [[key, [value]]] : []));
  const extra = facts.length > 0 ? Object.fromEntries(facts) : undefined;
  return { ...serviceAccountUser(namespace, account.name), uid: account.uid, extra };
}

import { parseTimeMs } from "../../api/time.ts";
import { TokenRequests } from "../../api/types/authentication-v1.ts";
import { type Pod, ServiceAccounts, type ServiceAccountTokenProjection } from "../../api/types/core-v1.ts";
import type { PodContext } from "../pods/context.ts";

type Token = { readonly text: string; readonly renewAtMs: number };

const DEFAULT_LIFETIME_SECONDS = 3600;
const RENEW_AFTER_FRACTION = 0.8;
const LONGEST_USE_MS = 24 * 3_600_000;

/** The ServiceAccount tokens of one pod. Each is bound to the pod, and so dies with it. */
export class PodTokens {
  readonly #context: PodContext;
  readonly #tokens = new Map<string, Token>();

  constructor(context: PodContext) {
    this.#context = context;
  }

  /** When the first of them is due, or infinity. */
  get renewAtMs(): number {
    return Math.min(...[...this.#tokens.values()].map((token) => token.renewAtMs));
  }

  async get({ metadata, spec }: Pod, source: ServiceAccountTokenProjection): Promise<string> {
    const { client, clock } = this.#context;
    const { audience, expirationSeconds = DEFAULT_LIFETIME_SECONDS } = source;
    const key = `${expirationSeconds} ${audience ?? ""}`;
    const cached = this.#tokens.get(key);
    if (cached && clock.nowMs() < cached.renewAtMs) return cached.text;

    const account = { namespace: metadata.namespace, name: spec.serviceAccountName ?? "default" };
    const boundObjectRef = { apiVersion: "v1", kind: "Pod", name: metadata.name, uid: metadata.uid };
    const answer = await client.subresource(ServiceAccounts, account, TokenRequests, {
      verb: "create",
      subresource: "token",
      body: { metadata: account, spec: { audiences: audience ? [audience] : [], expirationSeconds, boundObjectRef } },
    });
    if (answer?.status === undefined) throw new Error("the API server's answer holds no token");
    const nowMs = clock.nowMs();
    // The server may grant less than was asked for, and its clock may differ from ours.
    const grantedMs = (parseTimeMs(answer.status.expirationTimestamp) ?? 0) - nowMs;
    const lifetimeMs = Math.min(Number(expirationSeconds) * 1000, grantedMs > 0 ? grantedMs : LONGEST_USE_MS);
    const renewAtMs = nowMs + Math.min(lifetimeMs * RENEW_AFTER_FRACTION, LONGEST_USE_MS);
    this.#tokens.set(key, { text: answer.status.token, renewAtMs });
    return answer.status.token;
  }
}

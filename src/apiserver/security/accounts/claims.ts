import { isList, type JsonRecord, valueAt } from "../../../api/values.ts";
import { LEGACY_ISSUER, LegacyClaim } from "../../../pki/token-secrets.ts";
import { serviceAccountUser } from "../../identity.ts";

/** Who issues our tokens, and also the audience of those meant for the API server itself. */
export const ISSUER = "https://kubernetes.default.svc";

const PRIVATE_CLAIM = "kubernetes.io";

export type BoundObject = { readonly name: string; readonly uid?: string };

/** The objects whose end is also the token's. With a pod, the node is only for information. */
export type Bindings = { readonly pod?: BoundObject; readonly secret?: BoundObject; readonly node?: BoundObject };

/** What a ServiceAccount token says. A legacy token has no lifetime, and is bound to the Secret that holds it. */
export type AccountClaims = Bindings & {
  readonly namespace: string;
  readonly account: BoundObject;
  readonly audiences: readonly string[];
  readonly id?: string;
  readonly lifetime?: { readonly fromSeconds: number; readonly untilSeconds: number; readonly warnAfter?: number };
};

export function encodeClaims(claims: AccountClaims): JsonRecord {
  const { namespace, account, pod, secret, node, lifetime } = claims;
  return {
    aud: claims.audiences,
    exp: lifetime?.untilSeconds,
    iat: lifetime?.fromSeconds,
    iss: ISSUER,
    jti: claims.id,
    [PRIVATE_CLAIM]: { namespace, node, pod, secret, serviceaccount: account, warnafter: lifetime?.warnAfter },
    nbf: lifetime?.fromSeconds,
    sub: serviceAccountUser(namespace, account.name).name,
  };
}

export function decodeClaims(payload: JsonRecord): AccountClaims | undefined {
  if (payload.iss === LEGACY_ISSUER) return decodeLegacyClaims(payload);
  const bound = (field: string): BoundObject | undefined => {
    const object = valueAt(payload, [PRIVATE_CLAIM, field]);
    return boundObject(valueAt(object, ["name"]), valueAt(object, ["uid"]));
  };
  const namespace = valueAt(payload, [PRIVATE_CLAIM, "namespace"]);
  const account = bound("serviceaccount");
  const { iss, aud, jti, nbf, exp } = payload;
  if (iss !== ISSUER || typeof namespace !== "string" || account === undefined) return undefined;
  if (typeof nbf !== "number" || typeof exp !== "number" || !isList(aud)) return undefined;
  return {
    namespace,
    account,
    pod: bound("pod"),
    secret: bound("secret"),
    node: bound("node"),
    audiences: aud.map(String),
    id: typeof jti === "string" ? jti : undefined,
    lifetime: { fromSeconds: nbf, untilSeconds: exp },
  };
}

function decodeLegacyClaims(payload: JsonRecord): AccountClaims | undefined {
  const namespace = payload[LegacyClaim.namespace];
  const account = boundObject(payload[LegacyClaim.accountName], payload[LegacyClaim.accountUid]);
  const secret = boundObject(payload[LegacyClaim.secretName], undefined);
  if (typeof namespace !== "string" || account === undefined || secret === undefined) return undefined;
  return { namespace, account, secret, audiences: [ISSUER] };
}

function boundObject(name: unknown, uid: unknown): BoundObject | undefined {
  return typeof name === "string" ? { name, uid: typeof uid === "string" ? uid : undefined } : undefined;
}

/** The two types of Secret that hold a credential for the API itself. */
import { parseTimeMs } from "../api/time.ts";
import type { Secret, ServiceAccount } from "../api/types/core-v1.ts";
import type { JsonRecord } from "../api/values.ts";

export const ACCOUNT_TOKEN_TYPE = "kubernetes.io/service-account-token";
export const ACCOUNT_NAME_ANNOTATION = "kubernetes.io/service-account.name";
export const ACCOUNT_UID_ANNOTATION = "kubernetes.io/service-account.uid";
export const BOOTSTRAP_TOKEN_TYPE = "bootstrap.kubernetes.io/token";
export const BOOTSTRAP_TOKEN_NAMESPACE = "kube-system";

export const LEGACY_ISSUER = "kubernetes/serviceaccount";
export const LegacyClaim = {
  namespace: "kubernetes.io/serviceaccount/namespace",
  secretName: "kubernetes.io/serviceaccount/secret.name",
  accountName: "kubernetes.io/serviceaccount/service-account.name",
  accountUid: "kubernetes.io/serviceaccount/service-account.uid",
} as const;

/** A token kept in a Secret has no audience and no expiry. It is good for as long as the Secret holds it. */
export function legacyClaims({ metadata }: ServiceAccount, secret: Secret): JsonRecord {
  return {
    iss: LEGACY_ISSUER,
    sub: `system:serviceaccount:${metadata.namespace}:${metadata.name}`,
    [LegacyClaim.namespace]: metadata.namespace,
    [LegacyClaim.secretName]: secret.metadata.name,
    [LegacyClaim.accountName]: metadata.name,
    [LegacyClaim.accountUid]: metadata.uid,
  };
}

/** One of our own keys in a Secret, decoded. A missing key is empty. */
export function secretText(secret: Secret, key: string): string {
  return Buffer.from(secret.data?.[key] ?? "", "base64").toString();
}

/** Undefined if the token never expires. An expiry that cannot be read counts as long past. */
export function bootstrapExpiryMs(secret: Secret): number | undefined {
  const expiration = secretText(secret, "expiration");
  return expiration === "" ? undefined : (parseTimeMs(expiration) ?? 0);
}

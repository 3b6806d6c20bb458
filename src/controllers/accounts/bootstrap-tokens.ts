import { keyOf } from "../../api/object.ts";
import { type Secret, Secrets } from "../../api/types/core-v1.ts";
import { BOOTSTRAP_TOKEN_NAMESPACE, BOOTSTRAP_TOKEN_TYPE, bootstrapExpiryMs } from "../../pki/token-secrets.ts";
import { type Action, recheck, remove } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";

/** Deletes the Secret of a bootstrap token once the token has expired. */
export const bootstrapTokenCleaner: Component = defineController<Secret>({
  name: "token-cleaner",
  setUp(on) {
    const secrets = on.related(Secrets, (secret) => (secret && isBootstrapToken(secret) ? [keyOf(secret)] : []));
    return { observe: (key) => secrets.get(key), plan };
  },
});

function isBootstrapToken({ type, metadata }: Secret): boolean {
  return type === BOOTSTRAP_TOKEN_TYPE && metadata.namespace === BOOTSTRAP_TOKEN_NAMESPACE;
}

function plan(secret: Secret, nowMs: number): Action[] {
  const expiresAtMs = isBootstrapToken(secret) ? bootstrapExpiryMs(secret) : undefined;
  if (expiresAtMs === undefined) return [];
  if (nowMs < expiresAtMs) return [recheck(expiresAtMs)];
  // If someone has just extended the token, this delete must conflict.
  return [remove(Secrets, secret, { preconditions: { resourceVersion: secret.metadata.resourceVersion } })];
}

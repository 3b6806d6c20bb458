import { type KubeObject, keyOf, keyOfRef, type ObjectRef, withMetadata } from "../../api/object.ts";
import { type Secret, Secrets, type ServiceAccount, ServiceAccounts } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import type { Credentials } from "../../pki/credentials.ts";
import { TokenSigner } from "../../pki/signed-tokens.ts";
import {
  ACCOUNT_NAME_ANNOTATION,
  ACCOUNT_TOKEN_TYPE,
  ACCOUNT_UID_ANNOTATION,
  legacyClaims,
  secretText,
} from "../../pki/token-secrets.ts";
import { type Action, consult, remove, update } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";

type Observed = { readonly secret: Secret; readonly account: ServiceAccount | undefined };

type Issuer = { readonly caCertificate: string; sign(account: ServiceAccount, secret: Secret): Promise<string> };

const byAccount: Indexer<Secret> = (secret) => (isTokenSecret(secret) ? [keyOfRef(accountRefOf(secret))] : []);

/** Fills each service-account-token Secret with a token that never expires, and deletes it with its account. */
export function tokenSecretController({ ca, serviceAccountKey }: Credentials): Component {
  return defineController<Observed>({
    name: "serviceaccount-token-controller",
    user: "system:kube-controller-manager",
    setUp(on, { clock }) {
      const signer = new TokenSigner(serviceAccountKey);
      const issuer: Issuer = {
        caCertificate: ca.certificate,
        sign: (account, secret) => clock.track(signer.sign(legacyClaims(account, secret))),
      };
      const secrets = on.related(Secrets, (secret) => (secret && isTokenSecret(secret) ? [keyOf(secret)] : []));
      const secretsOf = (account: KubeObject | undefined): string[] =>
        account ? secrets.index(byAccount).get(keyOf(account)).map(keyOf) : [];
      const accounts = on.related(ServiceAccounts, (current, previous) => secretsOf(current ?? previous));
      return {
        observe(key) {
          const secret = secrets.get(key);
          if (secret === undefined || !isTokenSecret(secret)) return undefined;
          return { secret, account: accounts.get(keyOfRef(accountRefOf(secret))) };
        },
        plan: (observed) => plan(observed, issuer),
      };
    },
  });
}

function plan({ secret, account }: Observed, issuer: Issuer): Action[] {
  if (!belongsTo(secret, account)) {
    // The account may be too new for the cache. If so, its arrival there wakes this Secret again.
    return [
      consult(async (client) =>
        belongsTo(secret, await client.find(ServiceAccounts, accountRefOf(secret))) ? [] : [remove(Secrets, secret)],
      ),
    ];
  }
  const fill = (token: string): Action[] => {
    const annotations = { ...secret.metadata.annotations, [ACCOUNT_UID_ANNOTATION]: account.metadata.uid };
    const data = {
      ...secret.data,
      "ca.crt": base64(issuer.caCertificate),
      namespace: secret.data?.namespace || base64(secret.metadata.namespace ?? ""),
      token: secret.data?.token || base64(token),
    };
    return deepEqual(data, secret.data) ? [] : [update(Secrets, { ...withMetadata(secret, { annotations }), data })];
  };
  const token = secretText(secret, "token");
  return token === "" ? [consult(async () => fill(await issuer.sign(account, secret)))] : fill(token);
}

function isTokenSecret(secret: Secret): boolean {
  return secret.type === ACCOUNT_TOKEN_TYPE;
}

function accountRefOf({ metadata }: Secret): ObjectRef {
  return { namespace: metadata.namespace, name: metadata.annotations?.[ACCOUNT_NAME_ANNOTATION] ?? "" };
}

/** A new account of the same name does not inherit the old one's tokens. */
function belongsTo(secret: Secret, account: ServiceAccount | undefined): account is ServiceAccount {
  const uid = secret.metadata.annotations?.[ACCOUNT_UID_ANNOTATION];
  return account !== undefined && (!uid || uid === account.metadata.uid);
}

function base64(text: string): string {
  return Buffer.from(text).toString("base64");
}

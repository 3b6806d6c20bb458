import { type ServiceAccount, ServiceAccounts } from "../../../api/types/core-v1.ts";
import type { TokenSigner } from "../../../pki/signed-tokens.ts";
import { ageColumn, nameColumn } from "../../columns.ts";
import { defineResource, type Resource } from "../../resource.ts";
import { tokenSubresource } from "./token-request.ts";

const ENFORCE_MOUNTABLE = "kubernetes.io/enforce-mountable-secrets";

export function serviceAccounts(signer: TokenSigner): Resource {
  return defineResource<ServiceAccount>({
    type: ServiceAccounts,
    prepare: withSecretNamesOnly,
    warnings: (account, previous) =>
      enforcesMountable(account) && !enforcesMountable(previous)
        ? [
            `metadata.annotations[${ENFORCE_MOUNTABLE}]: deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets`,
          ]
        : [],
    subresources: { token: tokenSubresource(signer) },
    deletion: { returnsObject: true },
    columns: [
      nameColumn,
      { name: "Secrets", description: "How many Secrets it lists.", cell: ({ secrets }) => secrets?.length ?? 0 },
      ageColumn,
    ],
  });
}

/** An account's Secrets are always in its own namespace, so the rest of each reference means nothing. */
function withSecretNamesOnly(account: ServiceAccount): ServiceAccount {
  return account.secrets ? { ...account, secrets: account.secrets.map(({ name }) => (name ? { name } : {})) } : account;
}

function enforcesMountable(account: ServiceAccount | undefined): boolean {
  return account?.metadata.annotations?.[ENFORCE_MOUNTABLE] !== undefined;
}

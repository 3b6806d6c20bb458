import { timingSafeEqual } from "node:crypto";
import { isBeingDeleted } from "../../../api/object.ts";
import { Secrets } from "../../../api/types/core-v1.ts";
import {
  BOOTSTRAP_TOKEN_NAMESPACE,
  BOOTSTRAP_TOKEN_TYPE,
  bootstrapExpiryMs,
  secretText,
} from "../../../pki/token-secrets.ts";
import type { ServerContext } from "../../context.ts";
import type { User } from "../../identity.ts";
import { AUTHENTICATED } from "../users.ts";

/** A public id, which names the Secret, and the secret itself. */
const TOKEN_FORM = /^([a-z0-9]{6})\.([a-z0-9]{16})$/;
/** A token can put its user only in groups of this form, so it can never make an administrator. */
const EXTRA_GROUP_FORM = /^system:bootstrappers:[a-z0-9:-]{0,255}[a-z0-9]$/;

/** The user of a bootstrap token, with which a new node asks for its certificate. */
export function bootstrapUser({ reader, clock }: ServerContext, token: string): User | undefined {
  const [, id, password] = TOKEN_FORM.exec(token) ?? [];
  if (id === undefined || password === undefined) return undefined;
  const secret = reader.get(Secrets, { namespace: BOOTSTRAP_TOKEN_NAMESPACE, name: `bootstrap-token-${id}` });
  if (secret?.type !== BOOTSTRAP_TOKEN_TYPE || isBeingDeleted(secret)) return undefined;
  if (secretText(secret, "token-id") !== id || !isSame(secretText(secret, "token-secret"), password)) return undefined;
  if (secretText(secret, "usage-bootstrap-authentication") !== "true") return undefined;
  if (clock.nowMs() >= (bootstrapExpiryMs(secret) ?? Number.POSITIVE_INFINITY)) return undefined;

  const listed = secretText(secret, "auth-extra-groups");
  const extraGroups = listed === "" ? [] : [...new Set(listed.split(","))].sort();
  if (!extraGroups.every((group) => EXTRA_GROUP_FORM.test(group))) return undefined;
  return { name: `system:bootstrap:${id}`, groups: ["system:bootstrappers", ...extraGroups, AUTHENTICATED] };
}

function isSame(expected: string, given: string): boolean {
  const [a, b] = [Buffer.from(expected), Buffer.from(given)];
  return a.length === b.length && timingSafeEqual(a, b);
}

import type { IncomingHttpHeaders } from "node:http";
import { unescape as percentDecode } from "node:querystring";
import { badRequest } from "../../../api/errors.ts";
import type { ServerContext } from "../../context.ts";
import { serviceAccountUser, type User } from "../../identity.ts";
import { requireAccess } from "../../pipeline/authorize.ts";
import { serviceAccountOf, withImpliedGroup } from "../users.ts";

const PREFIX = "impersonate-";
const EXTRA_PREFIX = "impersonate-extra-";
const AUTHENTICATION_GROUP = "authentication.k8s.io";

/** One part of an identity, as the object on which the caller needs the `impersonate` verb. */
type Attribute = {
  readonly group: string;
  readonly resource: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name: string;
};

/** The user that the `Impersonate-` headers ask for, or else the caller. Every part of it must be allowed. */
export function impersonate(server: ServerContext, caller: User, headers: IncomingHttpHeaders): User {
  if (!Object.keys(headers).some((header) => header.startsWith(PREFIX))) return caller;
  const wanted = requestedUser(headers);
  if (wanted === undefined) return caller;
  for (const attribute of attributesOf(wanted)) ensureAllowed(server, caller, attribute);
  const account = wanted.groups.length === 0 ? serviceAccountOf(wanted.name) : undefined;
  const user = withImpliedGroup(
    account ? { ...wanted, ...serviceAccountUser(account.namespace, account.name) } : wanted,
  );
  return { ...user, impersonator: caller };
}

function requestedUser(headers: IncomingHttpHeaders): User | undefined {
  const name = textOf(headers["impersonate-user"]);
  const uid = textOf(headers["impersonate-uid"]) || undefined;
  const groups = valuesOf(headers["impersonate-group"]);
  const extras = Object.entries(headers)
    .filter(([header]) => header.startsWith(EXTRA_PREFIX))
    .map(([header, value]): [string, string[]] => [percentDecode(header.slice(EXTRA_PREFIX.length)), valuesOf(value)]);
  if (name !== "") return { name, uid, groups, extra: extras.length > 0 ? Object.fromEntries(extras) : undefined };
  if (uid === undefined && groups.length === 0 && extras.length === 0) return undefined;
  throw badRequest("requested a group, uid or extra field without impersonating a user");
}

/** Node reads header bytes as Latin-1, where clients write UTF-8. */
function textOf(header: string | string[] | undefined): string {
  return Buffer.from([header ?? []].flat().join(", "), "latin1").toString();
}

/** Node joins the values of a repeated header with a comma and a space. */
function valuesOf(header: string | string[] | undefined): string[] {
  return header === undefined ? [] : textOf(header).split(", ");
}

function attributesOf({ name, uid, groups, extra = {} }: User): Attribute[] {
  const account = serviceAccountOf(name);
  return [
    account ? { group: "", resource: "serviceaccounts", ...account } : { group: "", resource: "users", name },
    ...groups.map((group) => ({ group: "", resource: "groups", name: group })),
    ...Object.entries(extra).flatMap(([key, values]) =>
      values.map((value) => ({ group: AUTHENTICATION_GROUP, resource: "userextras", subresource: key, name: value })),
    ),
    ...(uid === undefined ? [] : [{ group: AUTHENTICATION_GROUP, resource: "uids", name: uid }]),
  ];
}

function ensureAllowed(server: ServerContext, caller: User, { group, resource, ...target }: Attribute): void {
  const type = { group, version: "v1", plural: resource };
  requireAccess(server, caller, { verb: "impersonate", resource: type, ...target, options: {} });
}

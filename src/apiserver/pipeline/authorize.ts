import { ApiError, forbidden } from "../../api/errors.ts";
import { parseFieldSelector } from "../../api/field-selector.ts";
import type { ApiRequest } from "../../api/request.ts";
import type { ServerContext } from "../context.ts";
import type { User } from "../identity.ts";

/** A request as far as authorization cares. Its verb may be one that no resource serves. */
export type Attempt = Pick<ApiRequest, "resource" | "namespace" | "name" | "subresource"> & {
  readonly verb: string;
  readonly options: Pick<ApiRequest["options"], "fieldSelector">;
};

/** A list or watch of a single name needs access to that name only. */
function selectedName({ verb, options: { fieldSelector } }: Attempt): string | undefined {
  if ((verb !== "list" && verb !== "watch") || !fieldSelector?.includes("metadata.name")) return undefined;
  return parseFieldSelector(fieldSelector).find(({ field, equals }) => field === "metadata.name" && equals)?.value;
}

function because(reason: string | undefined): string {
  return reason ? `: ${reason}` : "";
}

/** Throws 403 unless the user may make this request. */
export function requireAccess(server: ServerContext, user: User, attempt: Attempt): void {
  const { verb, resource, subresource } = attempt;
  const { group, version, plural } = resource;
  const name = attempt.name ?? selectedName(attempt);
  // A Namespace counts as being inside itself, so that a RoleBinding there can grant access to it.
  const namespace = group === "" && plural === "namespaces" ? attempt.name : attempt.namespace;
  const { fieldSelector } = attempt.options;
  const access = { user, verb, group, version, resource: plural, subresource, namespace, name, fieldSelector };
  const { allowed, reason } = server.authorize(access);
  if (allowed) return;
  const what = `resource "${subresource ? `${plural}/${subresource}` : plural}" in API group "${group}"`;
  const where = namespace ? `in the namespace "${namespace}"` : "at the cluster scope";
  throw forbidden(
    resource,
    name,
    `User ${JSON.stringify(user.name)} cannot ${verb} ${what} ${where}${because(reason)}`,
  );
}

export function requirePathAccess(server: ServerContext, user: User, method: string, path: string): void {
  const verb = method.toLowerCase();
  const { allowed, reason } = server.authorize({ user, verb, path });
  if (allowed) return;
  const message = `forbidden: User ${JSON.stringify(user.name)} cannot ${verb} path ${JSON.stringify(path)}`;
  throw new ApiError(403, "Forbidden", message + because(reason), {});
}

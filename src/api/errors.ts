import { describeFieldErrors, type FieldError } from "./field-errors.ts";
import { qualifiedName } from "./resource-type.ts";

export type ErrorCause = { readonly reason?: string; readonly message?: string; readonly field?: string };

export type ErrorDetails = {
  readonly name?: string;
  readonly group?: string;
  readonly kind?: string;
  readonly uid?: string;
  readonly causes?: readonly ErrorCause[];
  readonly retryAfterSeconds?: number;
};

/** A refusal by an API server, ours or another. It travels as a `Status`; clients match on `code` and `reason`. */
export class ApiError extends Error {
  override readonly name: string = "ApiError";
  readonly code: number;
  readonly reason: string;
  readonly details: ErrorDetails | undefined;

  constructor(code: number, reason: string, message: string, details?: ErrorDetails) {
    super(message);
    this.code = code;
    this.reason = reason;
    this.details = details;
  }
}

type Resource = { readonly group: string; readonly plural: string };

function about(resource: Resource, name: string | undefined): ErrorDetails {
  return { name: name || undefined, group: resource.group || undefined, kind: resource.plural };
}

export function badRequest(message: string): ApiError {
  return new ApiError(400, "BadRequest", message);
}

export function unauthorized(): ApiError {
  return new ApiError(401, "Unauthorized", "Unauthorized");
}

export function forbidden(resource: Resource, name: string | undefined, why: string): ApiError {
  const subject = name ? `${qualifiedName(resource)} "${name}"` : qualifiedName(resource);
  return new ApiError(403, "Forbidden", `${subject} is forbidden: ${why}`, about(resource, name));
}

export function notFound(resource: Resource, name: string): ApiError {
  return new ApiError(404, "NotFound", `${qualifiedName(resource)} "${name}" not found`, about(resource, name));
}

export function noSuchRoute(): ApiError {
  return new ApiError(404, "NotFound", "the server could not find the requested resource", {});
}

export function methodNotAllowed(
  message = "the server does not allow this method on the requested resource",
): ApiError {
  return new ApiError(405, "MethodNotAllowed", message, {});
}

export function alreadyExists(resource: Resource, name: string): ApiError {
  const message = `${qualifiedName(resource)} "${name}" already exists`;
  return new ApiError(409, "AlreadyExists", message, about(resource, name));
}

export function conflict(resource: Resource, name: string, why: string): ApiError {
  const message = `Operation cannot be fulfilled on ${qualifiedName(resource)} "${name}": ${why}`;
  return new ApiError(409, "Conflict", message, about(resource, name));
}

export function expired(message: string): ApiError {
  return new ApiError(410, "Expired", message);
}

export function tooLarge(message: string): ApiError {
  return new ApiError(413, "RequestEntityTooLarge", `Request entity too large: ${message}`);
}

export function invalidObject(
  { group, kind }: { readonly group: string; readonly kind: string },
  name: string | undefined,
  errors: readonly FieldError[],
): ApiError {
  const message = `${qualifiedName({ group, plural: kind })} "${name ?? ""}" is invalid: ${describeFieldErrors(errors)}`;
  const details = { name: name || undefined, group: group || undefined, kind: kind || undefined, causes: errors };
  return new ApiError(422, "Invalid", message, details);
}

export function internalError(why: string): ApiError {
  return new ApiError(500, "InternalError", `Internal error occurred: ${why}`, { causes: [{ message: why }] });
}

export function unavailable(message: string): ApiError {
  return new ApiError(503, "ServiceUnavailable", message);
}

function hasReason(error: unknown, reason: string): boolean {
  return error instanceof ApiError && error.reason === reason;
}

export function isNotFound(error: unknown): boolean {
  return error instanceof ApiError && error.code === 404;
}

export function isConflict(error: unknown): boolean {
  return hasReason(error, "Conflict");
}

export function isAlreadyExists(error: unknown): boolean {
  return hasReason(error, "AlreadyExists");
}

export function isExpired(error: unknown): boolean {
  return error instanceof ApiError && error.code === 410;
}

/** Whether a create was refused because its namespace is being deleted. */
export function isNamespaceTerminating(error: unknown): boolean {
  const causes = error instanceof ApiError ? error.details?.causes : undefined;
  return causes?.some((cause) => cause.reason === "NamespaceTerminating") ?? false;
}

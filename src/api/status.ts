import { ApiError, type ErrorCause, type ErrorDetails } from "./errors.ts";
import { isList, isRecord, type JsonRecord } from "./values.ts";

/** The body with which a refusal is sent. */
export function statusOf({ code, reason, message, details }: ApiError): JsonRecord {
  const outcome = { status: "Failure", message, reason: reason || undefined, details, code };
  return { kind: "Status", apiVersion: "v1", metadata: {}, ...outcome };
}

const text = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const count = (value: unknown): number | undefined => (typeof value === "number" ? value : undefined);

function causeOf(cause: JsonRecord): ErrorCause {
  return { reason: text(cause.reason), message: text(cause.message), field: text(cause.field) };
}

function detailsOf(details: JsonRecord): ErrorDetails {
  return {
    name: text(details.name),
    group: text(details.group),
    kind: text(details.kind),
    uid: text(details.uid),
    causes: isList(details.causes) ? details.causes.filter(isRecord).map(causeOf) : undefined,
    retryAfterSeconds: count(details.retryAfterSeconds),
  };
}

/** Reads a Status that another server sent. */
export function errorOfStatus(status: JsonRecord, fallbackCode: number): ApiError {
  const code = count(status.code) ?? fallbackCode;
  const message = text(status.message) ?? `the server answered ${code}`;
  const details = isRecord(status.details) ? detailsOf(status.details) : undefined;
  return new ApiError(code, text(status.reason) ?? "", message, details);
}

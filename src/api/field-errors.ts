/** The reasons that Kubernetes gives in a Status' causes, with the words that it prints for each. */
const PHRASES = {
  FieldValueRequired: "Required value",
  FieldValueInvalid: "Invalid value",
  FieldValueTypeInvalid: "Invalid value",
  FieldValueNotSupported: "Unsupported value",
  FieldValueDuplicate: "Duplicate value",
  FieldValueNotFound: "Not found",
  FieldValueForbidden: "Forbidden",
  FieldValueTooLong: "Too long",
  FieldValueTooMany: "Too many",
  InternalError: "Internal error",
} as const;

export type FieldErrorReason = keyof typeof PHRASES;

/** One thing that is wrong with an object. `field` is a path such as `spec.containers[0].image`. */
export type FieldError = { readonly reason: FieldErrorReason; readonly field: string; readonly message: string };

function shown(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  return JSON.stringify(value ?? null, (_, part: unknown) => (typeof part === "bigint" ? Number(part) : part));
}

function fieldError(reason: FieldErrorReason, field: string, ...parts: (string | undefined)[]): FieldError {
  return { reason, field, message: [PHRASES[reason], ...parts].filter(Boolean).join(": ") };
}

export function required(field: string, detail?: string): FieldError {
  return fieldError("FieldValueRequired", field, detail);
}

export function invalid(field: string, value: unknown, detail: string): FieldError {
  return fieldError("FieldValueInvalid", field, shown(value), detail);
}

export function wrongType(field: string, value: unknown, detail: string): FieldError {
  return fieldError("FieldValueTypeInvalid", field, shown(value), detail);
}

export function unsupported(field: string, value: unknown, supported: readonly unknown[]): FieldError {
  const detail = supported.length > 0 ? `supported values: ${supported.map(shown).join(", ")}` : undefined;
  return fieldError("FieldValueNotSupported", field, shown(value), detail);
}

export function duplicate(field: string, value: unknown): FieldError {
  return fieldError("FieldValueDuplicate", field, shown(value));
}

export function valueNotFound(field: string, value: unknown): FieldError {
  return fieldError("FieldValueNotFound", field, shown(value));
}

export function disallowed(field: string, detail: string): FieldError {
  return fieldError("FieldValueForbidden", field, detail);
}

export function tooLong(field: string, maxBytes: number): FieldError {
  return fieldError("FieldValueTooLong", field, `may not be more than ${maxBytes} byte${maxBytes === 1 ? "" : "s"}`);
}

export function tooMany(field: string, count: number, max: number): FieldError {
  return fieldError("FieldValueTooMany", field, String(count), `must have at most ${max} item${max === 1 ? "" : "s"}`);
}

export function internalFieldError(field: string, detail: string): FieldError {
  return fieldError("InternalError", field, detail);
}

/** `path: problem`, or `[path: problem, path: problem]` for several. */
export function describeFieldErrors(errors: readonly FieldError[]): string {
  const lines = [...new Set(errors.map(({ field, message }) => `${field}: ${message}`))];
  return lines.length === 1 ? lines.join("") : `[${lines.join(", ")}]`;
}

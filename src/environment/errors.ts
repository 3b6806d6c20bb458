/** A failure that the user can put right. Its message names the cause and the remedy, and is shown without a stack. */
export class UserError extends Error {
  override readonly name: string = "UserError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The system's code for a failure, such as `ENOENT`. */
export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

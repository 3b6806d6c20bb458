import { ApiError } from "../api/errors.ts";
import { ConnectionError } from "../client/http-transport.ts";
import { UserError } from "../environment/errors.ts";
import { createProgram } from "./program.ts";

function report(error: unknown): void {
  const isExpected = error instanceof UserError || error instanceof ApiError || error instanceof ConnectionError;
  // Anything else is a bug, and its stack is what a report needs.
  console.error(isExpected ? `flotilla: ${error.message}` : error);
  process.exitCode = 1;
}

export async function main(): Promise<void> {
  await createProgram().parseAsync().catch(report);
}

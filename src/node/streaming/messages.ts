/** The two JSON messages of the remote command protocol: a program's outcome, and a terminal's size. */
import { isList, valueAt } from "../../api/values.ts";
import type { Outcome, TerminalSize } from "./session.ts";

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined; // Each caller has its own answer to text that is not JSON.
  }
}

export function describeOutcome(outcome: Outcome): string {
  if ("failure" in outcome) return outcome.failure;
  return outcome.exitCode === 0 ? "" : `command terminated with non-zero exit code: ${outcome.exitCode}`;
}

export function encodeOutcome(outcome: Outcome): string {
  const failure = { metadata: {}, status: "Failure", message: describeOutcome(outcome) };
  if ("failure" in outcome) return JSON.stringify({ ...failure, reason: "InternalError", code: 500 });
  if (outcome.exitCode === 0) return JSON.stringify({ metadata: {}, status: "Success" });
  const causes = [{ reason: "ExitCode", message: String(outcome.exitCode) }];
  return JSON.stringify({ ...failure, reason: "NonZeroExitCode", details: { causes } });
}

export function decodeOutcome(text: string): Outcome {
  const status = parsed(text);
  if (valueAt(status, ["status"]) === "Success") return { exitCode: 0 };
  const causes = valueAt(status, ["details", "causes"]);
  const exit = isList(causes) ? causes.find((cause) => valueAt(cause, ["reason"]) === "ExitCode") : undefined;
  if (exit !== undefined) return { exitCode: Number(valueAt(exit, ["message"])) };
  return { failure: String(valueAt(status, ["message"]) ?? (text || "the container runtime hung up")) };
}

export function encodeSize({ columns, rows }: TerminalSize): string {
  return `${JSON.stringify({ Width: columns, Height: rows })}\n`;
}

function isLength(value: unknown): value is number {
  return typeof value === "number" && Number.isInteger(value) && value > 0 && value <= 0xffff;
}

/** The last size among these messages. Clients differ in the case of the field names. */
export function decodeSize(text: string): TerminalSize | undefined {
  const size = parsed(
    text
      .match(/\{[^{}]*\}/g)
      ?.at(-1)
      ?.toLowerCase() ?? "",
  );
  const columns = valueAt(size, ["width"]);
  const rows = valueAt(size, ["height"]);
  return isLength(columns) && isLength(rows) ? { columns, rows } : undefined;
}

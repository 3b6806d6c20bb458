import { ApiError } from "../errors.ts";
import { MAX_NESTING } from "../json.ts";

export const TOO_DEEP = `exceeded max depth: values may nest ${MAX_NESTING} levels deep`;

export class YamlError extends ApiError {
  override readonly name: string = "YamlError";
  /** Counted from 1, in the whole text. */
  readonly line: number;
  /** What is wrong, without the line, for callers that put a file's name first. */
  readonly problem: string;

  constructor(line: number, problem: string) {
    super(400, "BadRequest", `error converting YAML to JSON: yaml: line ${line}: ${problem}`);
    this.line = line;
    this.problem = problem;
  }
}

export function lineAt(text: string, position: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < position; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

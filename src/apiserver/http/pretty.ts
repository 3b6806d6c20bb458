import type { HttpRequest } from "./message.ts";

/** Nobody reads a longer answer, and indenting it would hold up other requests. */
export const MAX_INDENTED_BYTES = 4 * 1024 * 1024;

const PEOPLES_AGENTS = /^(curl|Wget|Mozilla)/;
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]/g;

/** JSON is indented on request, and for the programs with which people look at an API by hand. */
export function wantsIndented({ query, headers }: HttpRequest): boolean {
  const asked = query.get("pretty");
  return asked ? /^(1|t|true)$/i.test(asked) : PEOPLES_AGENTS.test(headers["user-agent"] ?? "");
}

/** Indents compact JSON as text, so that numbers and escapes stay exactly as they are. */
export function indented(json: string): string {
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(depth)}`;
  const spaced = json.trimEnd().replace(TOKENS, (token) => {
    switch (token) {
      case "{":
      case "[":
        depth++;
        return token + newLine();
      case "}":
      case "]":
        depth--;
        return newLine() + token;
      case ",":
        return token + newLine();
      case ":":
        return ": ";
      default:
        return token;
    }
  });
  return `${spaced}\n`;
}

/**
 * kubectl accepts a few things in quoted and bracketed values that YAML 1.2 forbids, and manifests rely on it:
 *
 *     args: [
 *       apply, -f, -, "it\'s"
 *     ]# done
 *
 * Here the last line is not indented, a dash stands alone, `\'` is no escape and the comment has no space before it.
 * This file rewrites such values as strict YAML with the same meaning, on the same lines.
 */

const MAX_ADDED_CHARACTERS = 3 * 1024 * 1024;

const DOUBLE_QUOTED = String.raw`"[^"\\]*(?:\\[^][^"\\]*)*"`;
const SINGLE_QUOTED = "'[^']*(?:''[^']*)*'";
const DASHES = " *(?:[-?:] +)*";
const KEY = String.raw`(?:"(?:\\.|[^"\\\n])*"|'(?:''|[^'\n])*'|[^\s#"'[{][^\n#]*?)[ \t]?:(?:[ \t]+|$)`;
const ANCHORS_AND_TAGS = String.raw`(?:[&!]\S*(?: +|$))*`;
const PLAIN_IN_BRACKETS = String.raw`[^\s,:[\]{}"'](?:[^\n,:[\]{}#]|(?<=\S)#|:(?=[^\s,[\]{}]))*`;

/** What comes before the value on a line. */
const LEAD = new RegExp(`(${DASHES})(${KEY})?${ANCHORS_AND_TAGS}`, "my");
const TOKEN = new RegExp(`${DOUBLE_QUOTED}|${SINGLE_QUOTED}|#.*|${PLAIN_IN_BRACKETS}|[^]`, "y");

export function toStrictYaml(text: string): string {
  let strict = "";
  /** The column of the last key or dash. */
  let parentColumn = -1;
  /** Whether lines beyond that column continue a plain or block scalar, where brackets and quotes are only text. */
  let inScalar = false;
  let at = 0;
  while (at < text.length) {
    const column = text.slice(at, endOfLine(text, at)).search(/\S/);
    if (column !== -1 && !(inScalar && column > parentColumn)) {
      LEAD.lastIndex = at;
      const [lead = "", dashes = "", key] = LEAD.exec(text) ?? [];
      if (key !== undefined) parentColumn = dashes.length;
      else if (column < dashes.length) parentColumn = dashes.trimEnd().length - 1;
      const first = text.charAt(at + lead.length);
      inScalar = /[^\s#"'[{]/.test(first) && !text.startsWith("---", at);
      if (/["'[{]/.test(first)) {
        const value = rewriteValue(text, at + lead.length);
        if (value === undefined) break;
        const lines = value.text.split("\n");
        if (strict.length - at + (lines.length - 1) * parentColumn > MAX_ADDED_CHARACTERS) break;
        strict += lead + lines.join(`\n${" ".repeat(parentColumn + 1)}`) + (text[value.end] === "#" ? " " : "");
        at = value.end;
      }
    }
    const next = endOfLine(text, at) + 1;
    strict += text.slice(at, next);
    at = next;
  }
  return strict + text.slice(at);
}

function endOfLine(text: string, position: number): number {
  const end = text.indexOf("\n", position);
  return end === -1 ? text.length : end;
}

/** The quoted or bracketed value that opens here, and where it ends. Undefined if it never does. */
function rewriteValue(text: string, opening: number): { text: string; end: number } | undefined {
  let rewritten = "";
  let depth = 0;
  TOKEN.lastIndex = opening;
  for (let match = TOKEN.exec(text); match !== null; match = TOKEN.exec(text)) {
    const [token] = match;
    if (token === '"' || token === "'") return undefined;
    if (token === "[" || token === "{") depth++;
    if (token === "]" || token === "}") depth--;
    rewritten += rewriteToken(token);
    if (depth === 0) return { text: rewritten, end: match.index + token.length };
  }
  return undefined;
}

function rewriteToken(token: string): string {
  if (token === "-") return '"-"';
  if (token.startsWith("#")) return ` ${token}`;
  return token.startsWith('"') ? token.replace(/\\./g, (pair) => (pair === "\\'" ? "'" : pair)) : token;
}

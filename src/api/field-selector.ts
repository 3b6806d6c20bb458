import { badRequest } from "./errors.ts";

export type FieldRequirement = { readonly field: string; readonly equals: boolean; readonly value: string };

/** The text between two commas that are not escaped. */
const TERM = /(?:\\.?|[^\\,])+/gs;
const OPERATOR = /!=|==|=/;

/** Parses `spec.nodeName=a,status.phase!=Failed`. In a value, a backslash escapes a comma, `=` or itself. */
export function parseFieldSelector(text: string): FieldRequirement[] {
  const requirements: FieldRequirement[] = [];
  for (const term of text.match(TERM) ?? []) {
    const operator = OPERATOR.exec(term);
    if (operator === null) throw badRequest(`invalid selector: '${text}'; can't understand '${term}'`);
    const field = term.slice(0, operator.index);
    const value = unescapeValue(term.slice(operator.index + operator[0].length));
    if (field !== "" || value !== "") requirements.push({ field, equals: operator[0] !== "!=", value });
  }
  return requirements;
}

/** Makes any text safe to use as a value in a field selector. */
export function escapeFieldValue(value: string): string {
  return value.replace(/[\\,=]/g, "\\$&");
}

function unescapeValue(value: string): string {
  return value.replace(/\\.?|=/gs, (found) => {
    if (found === "=") throw badRequest("invalid field selector: unescaped character in value: =");
    if (!/^\\[\\,=]$/.test(found)) throw badRequest(`invalid field selector: invalid escape sequence: ${found}`);
    return found.slice(1);
  });
}

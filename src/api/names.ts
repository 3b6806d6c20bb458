/** The rules for names. Each function returns every problem, in the words that people search for, or none. */

type Syntax = { readonly pattern: RegExp; readonly problem: string };

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const ENDS = "must start and end with an alphanumeric character";
const MAX_LABEL_LENGTH = 63;
const MAX_SUBDOMAIN_LENGTH = 253;
const MAX_PORT_NAME_LENGTH = 15;

function syntax(rule: string, source: string, examples: readonly string[]): Syntax {
  const shown = examples.map((example) => `'${example}', `).join(" or ");
  return {
    pattern: new RegExp(`^(?:${source})$`),
    problem: `${rule} (e.g. ${shown}regex used for validation is '${source}')`,
  };
}

const DNS_LABEL = syntax(
  `a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and ${ENDS}`,
  LABEL,
  ["my-name", "123-abc"],
);
const DNS_1035_LABEL = syntax(
  "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character",
  "[a-z]([-a-z0-9]*[a-z0-9])?",
  ["my-name", "abc-123"],
);
const DNS_SUBDOMAIN = syntax(
  `a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and ${ENDS}`,
  `${LABEL}(\\.${LABEL})*`,
  ["example.com"],
);
const QUALIFIED_NAME = syntax(`must consist of alphanumeric characters, '-', '_' or '.', and ${ENDS}`, NAME, [
  "MyName",
  "my.name",
  "123-abc",
]);
const LABEL_VALUE = syntax(
  `a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and ${ENDS}`,
  `(${NAME})?`,
  ["MyValue", "my_value", "12345"],
);
const CONFIG_KEY = syntax(
  "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
  "[-._a-zA-Z0-9]+",
  ["key.name", "KEY_NAME", "key-name"],
);

function tooLong(maxLength: number): string {
  return `must be no more than ${maxLength} characters`;
}

function problemsWith(text: string, { pattern, problem }: Syntax, maxLength: number): string[] {
  const problems = text.length > maxLength ? [tooLong(maxLength)] : [];
  if (!pattern.test(text)) problems.push(problem);
  return problems;
}

export function dnsLabelProblems(text: string): string[] {
  if (text.includes(".") && DNS_SUBDOMAIN.pattern.test(text)) {
    return [...(text.length > MAX_LABEL_LENGTH ? [tooLong(MAX_LABEL_LENGTH)] : []), "must not contain dots"];
  }
  return problemsWith(text, DNS_LABEL, MAX_LABEL_LENGTH);
}

export function dns1035LabelProblems(text: string): string[] {
  return problemsWith(text, DNS_1035_LABEL, MAX_LABEL_LENGTH);
}

export function dnsSubdomainProblems(text: string): string[] {
  return problemsWith(text, DNS_SUBDOMAIN, MAX_SUBDOMAIN_LENGTH);
}

/** A label or annotation key: a name with an optional prefix, as in `app.kubernetes.io/name`. */
export function qualifiedNameProblems(text: string): string[] {
  const slash = text.indexOf("/");
  const name = text.slice(slash + 1);
  if (name.includes("/")) {
    return [
      `a qualified name ${QUALIFIED_NAME.problem} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')`,
    ];
  }
  const problems: string[] = [];
  if (slash === 0) problems.push("prefix part must be non-empty");
  if (slash > 0) {
    for (const problem of dnsSubdomainProblems(text.slice(0, slash))) problems.push(`prefix part ${problem}`);
  }
  if (name === "") problems.push("name part must be non-empty");
  for (const problem of problemsWith(name, QUALIFIED_NAME, MAX_LABEL_LENGTH)) problems.push(`name part ${problem}`);
  return problems;
}

export function labelValueProblems(text: string): string[] {
  return problemsWith(text, LABEL_VALUE, MAX_LABEL_LENGTH);
}

/** The least that any object's name must satisfy: it has to fit in one segment of a URL's path. */
export function pathSegmentProblems(text: string): string[] {
  if (text === "." || text === "..") return [`may not be '${text}'`];
  return ["/", "%"]
    .filter((character) => text.includes(character))
    .map((character) => `may not contain '${character}'`);
}

/** An IANA service name, such as `http`. */
export function portNameProblems(text: string): string[] {
  const problems = text.length > MAX_PORT_NAME_LENGTH ? [tooLong(MAX_PORT_NAME_LENGTH)] : [];
  if (!/^[-a-z0-9]+$/.test(text))
    problems.push("must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)");
  if (!/[a-z]/.test(text)) problems.push("must contain at least one letter (a-z)");
  if (text.includes("--")) problems.push("must not contain consecutive hyphens");
  if (text.startsWith("-") || text.endsWith("-")) problems.push("must not begin or end with a hyphen");
  return problems;
}

/** A key of a ConfigMap or Secret, which becomes the name of a file. */
export function configKeyProblems(text: string): string[] {
  const problems = problemsWith(text, CONFIG_KEY, MAX_SUBDOMAIN_LENGTH);
  if (text === "." || text === "..") problems.push(`must not be '${text}'`);
  else if (text.startsWith("..")) problems.push("must not start with '..'");
  return problems;
}

import {
  dns1035LabelProblems,
  dnsLabelProblems,
  dnsSubdomainProblems,
  labelValueProblems,
  qualifiedNameProblems,
} from "../../../api/names.ts";
import { scanCost } from "../cost.ts";
import { type Overload, overload } from "../overload.ts";
import { findStringFormat } from "../string-formats.ts";
import { CelList, Opaque, Optional } from "../values.ts";

type Problems = (text: string) => readonly string[];

const TYPE = "kubernetes.NamedFormat";

class NamedFormat extends Opaque {
  readonly typeName = TYPE;
  readonly identity: string;
  readonly problemsOf: Problems;

  constructor(name: string, problemsOf: Problems) {
    super();
    this.identity = name;
    this.problemsOf = problemsOf;
  }
}

/** `format.dns1123Label().validate(name)` gives nothing, or a list of what is wrong. */
export function namedFormatLibrary(): Overload[] {
  const formats = Object.entries({
    dns1123Label: dnsLabelProblems,
    dns1123Subdomain: dnsSubdomainProblems,
    dns1035Label: dns1035LabelProblems,
    qualifiedName: qualifiedNameProblems,
    dns1123LabelPrefix: asPrefix(dnsLabelProblems),
    dns1123SubdomainPrefix: asPrefix(dnsSubdomainProblems),
    dns1035LabelPrefix: asPrefix(dns1035LabelProblems),
    labelValue: labelValueProblems,
    uri: openApiFormat("uri", "invalid URI"),
    uuid: openApiFormat("uuid", "does not match the UUID format"),
    byte: openApiFormat("byte", "invalid base64"),
    date: openApiFormat("date", "invalid date"),
    datetime: openApiFormat("datetime", "invalid datetime"),
  }).map(([name, problemsOf]) => new NamedFormat(name, problemsOf));
  const named = (name: string): Optional => new Optional(formats.find(({ identity }) => identity === name));
  return [
    ...formats.map((format) => overload(`format.${format.identity}(): ${TYPE}`, () => format)),
    overload(`format.named(string): optional<${TYPE}>`, named),
    overload(`.validate(${TYPE}, string): optional<list<string>>`, validate, {
      cost: (_, size) => scanCost(size) * 32,
    }),
  ];
}

function validate({ problemsOf }: NamedFormat, text: string): Optional {
  const problems = problemsOf(text);
  return new Optional(problems.length > 0 ? new CelList(problems) : undefined);
}

/** A suffix will follow, so a prefix may end in a dash. */
function asPrefix(problemsOf: Problems): Problems {
  return (text) => problemsOf(text.replace(/.-$/, "a"));
}

function openApiFormat(name: string, problem: string): Problems {
  return (text) => (findStringFormat(name)?.(text) ? [] : [problem]);
}

/** The `authorizer` variable: `authorizer.group("apps").resource("deployments").check("create").allowed()`. */
import { dnsLabelProblems, dnsSubdomainProblems } from "../../api/names.ts";
import { type Overload, overload } from "../cel/overload.ts";
import type { CelType } from "../cel/types.ts";
import { fail, Opaque, type Value } from "../cel/values.ts";
import type { ServerContext } from "../context.ts";
import { type Decision, serviceAccountUser, type User } from "../identity.ts";

export const AUTHORIZER: CelType = { name: "Authorizer" };
export const RESOURCE_CHECK: CelType = { name: "ResourceCheck" };

/** High enough that one expression can make two checks, and no more. */
const CHECK_COST = 350_000;
const NARROWING_FIELDS = ["subresource", "namespace", "name", "fieldSelector", "labelSelector"];

type Subject = { readonly server: ServerContext; readonly user: User };
type Attributes = Readonly<Record<string, string | undefined>>;

/** An access check as far as the expression has spelled it out. */
export class Question extends Opaque {
  readonly typeName: string;
  readonly subject: Subject;
  readonly attributes: Attributes;

  constructor(typeName: string, subject: Subject, attributes: Attributes = {}) {
    super();
    this.typeName = typeName;
    this.subject = subject;
    this.attributes = attributes;
  }

  get identity(): Value {
    return fail("no such overload");
  }
}

class Answer extends Opaque {
  readonly typeName = "Decision";
  readonly identity: boolean;
  readonly reason: string;

  constructor({ allowed, reason = "" }: Decision) {
    super();
    this.identity = allowed;
    this.reason = reason;
  }
}

function step(from: string, field: string, to: string): Overload {
  return overload(`.${field}(${from}, string): ${to}`, ({ subject, attributes }: Question, value: string) => {
    const isRequired = field === "path" || field === "resource";
    if (isRequired && value.trim() === "") fail(`${field} must not be empty`);
    return new Question(to, subject, { ...attributes, [field]: value });
  });
}

function asServiceAccount({ subject }: Question, namespace: string, name: string): Question {
  if (dnsSubdomainProblems(name).length > 0) fail("Invalid service account name");
  if (dnsLabelProblems(namespace).length > 0) fail("Invalid service account namespace");
  return new Question(AUTHORIZER.name, { ...subject, user: serviceAccountUser(namespace, name) });
}

function check({ subject: { server, user }, attributes }: Question, verb: string): Answer {
  const { path, group = "", resource = "", subresource, namespace, name, fieldSelector } = attributes;
  const target = path === undefined ? { group, resource, subresource, namespace, name, fieldSelector } : { path };
  return new Answer(server.authorize({ user, verb, ...target }));
}

export function authorizerLibrary(): Overload[] {
  return [
    step("Authorizer", "path", "PathCheck"),
    step("Authorizer", "group", "GroupCheck"),
    step("GroupCheck", "resource", "ResourceCheck"),
    ...NARROWING_FIELDS.map((field) => step("ResourceCheck", field, "ResourceCheck")),
    overload(".serviceAccount(Authorizer, string, string): Authorizer", asServiceAccount),
    overload(".check(PathCheck, string): Decision", check, { cost: () => CHECK_COST }),
    overload(".check(ResourceCheck, string): Decision", check, { cost: () => CHECK_COST }),
    overload(".allowed(Decision): bool", ({ identity }: Answer) => identity),
    overload(".reason(Decision): string", ({ reason }: Answer) => reason),
    // Our authorizers answer from memory, and cannot fail.
    overload(".errored(Decision): bool", () => false),
    overload(".error(Decision): string", () => ""),
  ];
}

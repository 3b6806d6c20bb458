import {
  ClusterRoleBindings,
  ClusterRoles,
  type PolicyRule,
  type RoleBinding,
  RoleBindings,
  type RoleRef,
  Roles,
  type Subject,
} from "../../../api/types/rbac-v1.ts";
import type { Reader } from "../../context.ts";
import { type Access, type Decision, serviceAccountUser, type User } from "../../identity.ts";
import { listProblems } from "../refusals.ts";
import { allows } from "./rules.ts";

/** The two kinds of binding have the same shape. */
type Binding = RoleBinding;

/** One subject of one binding, with the decision that it leads to. */
type Grant = { readonly binding: Binding; readonly decision: Decision };

type Grants = { readonly byUser: Map<string, Grant[]>; readonly byGroup: Map<string, Grant[]> };

/** The bindings of one namespace, or of the cluster. A change drops the index, and the next question rebuilds it. */
type Scope = { readonly bindings: Map<string, Binding>; grants?: Grants };

export type HeldRules = { readonly rules: readonly PolicyRule[]; readonly problems: readonly string[] };

const CLUSTER = "";
const NOT_ALLOWED: Decision = { allowed: false };

/** Role-based access control: who is bound to which rules. It follows the store, so it is never behind. */
export class Policy {
  readonly #reader: Reader;
  readonly #scopes = new Map<string, Scope>();

  constructor(reader: Reader) {
    this.#reader = reader;
    reader.onChange(ClusterRoleBindings, (current, previous) => this.#note(current, previous));
    reader.onChange(RoleBindings, (current, previous) => this.#note(current, previous));
  }

  decide(access: Access): Decision {
    const problems: string[] = [];
    for (const { binding, decision } of this.#grantsTo(access.user, "path" in access ? undefined : access.namespace)) {
      const rules = this.rulesOfRole(binding.roleRef, binding.metadata.namespace);
      if (rules === undefined) problems.push(missingRole(binding.roleRef));
      else if (rules.some((rule) => allows(rule, access))) return decision;
    }
    return problems.length > 0 ? { allowed: false, reason: `RBAC: ${listProblems(problems)}` } : NOT_ALLOWED;
  }

  /** All that a user may do in a namespace, or without one, in every namespace. */
  rulesHeldBy(user: User, namespace: string | undefined): HeldRules {
    const bindings = new Set(this.#grantsTo(user, namespace).map((grant) => grant.binding));
    const problems: string[] = [];
    const rules = [...bindings].flatMap(({ roleRef, metadata }) => {
      const found = this.rulesOfRole(roleRef, metadata.namespace);
      if (found === undefined) problems.push(missingRole(roleRef));
      return found ?? [];
    });
    return { rules, problems };
  }

  /** Undefined if there is no such role. */
  rulesOfRole({ kind, name }: RoleRef, namespace: string | undefined): readonly PolicyRule[] | undefined {
    const reader = this.#reader;
    const role = kind === Roles.kind ? reader.get(Roles, { namespace, name }) : reader.get(ClusterRoles, { name });
    return role && (role.rules ?? []);
  }

  #grantsTo(user: User, namespace: string | undefined): Grant[] {
    const found: Grant[] = [];
    for (const name of namespace ? [CLUSTER, namespace] : [CLUSTER]) {
      const scope = this.#scopes.get(name);
      if (scope === undefined) continue;
      scope.grants ??= indexBySubject(scope.bindings.values());
      for (const grant of scope.grants.byUser.get(user.name) ?? []) found.push(grant);
      for (const group of user.groups) for (const grant of scope.grants.byGroup.get(group) ?? []) found.push(grant);
    }
    return found;
  }

  #note(current: Binding | undefined, previous: Binding | undefined): void {
    const { namespace = CLUSTER, name = "" } = (current ?? previous)?.metadata ?? {};
    const bindings = this.#scopes.get(namespace)?.bindings ?? new Map<string, Binding>();
    if (current) bindings.set(name, current);
    else bindings.delete(name);
    if (bindings.size > 0) this.#scopes.set(namespace, { bindings });
    else this.#scopes.delete(namespace);
  }
}

function indexBySubject(bindings: Iterable<Binding>): Grants {
  const grants: Grants = { byUser: new Map(), byGroup: new Map() };
  for (const binding of bindings) {
    for (const subject of binding.subjects ?? []) {
      const index = subject.kind === "Group" ? grants.byGroup : grants.byUser;
      const accountNamespace = accountNamespaceOf(subject, binding);
      const name = accountNamespace ? serviceAccountUser(accountNamespace, subject.name).name : subject.name;
      const list = index.get(name) ?? [];
      list.push({ binding, decision: { allowed: true, reason: reasonFor(binding, subject) } });
      index.set(name, list);
    }
  }
  return grants;
}

/** In a RoleBinding, an account without a namespace is in the binding's own. */
function accountNamespaceOf(subject: Subject, binding: Binding): string | undefined {
  return subject.kind === "ServiceAccount" ? subject.namespace || binding.metadata.namespace : undefined;
}

function reasonFor(binding: Binding, subject: Subject): string {
  const quoted = (name: string, namespace?: string): string =>
    JSON.stringify(namespace ? `${name}/${namespace}` : name);
  const { kind, metadata, roleRef } = binding;
  const by = `${kind} ${quoted(metadata.name, metadata.namespace)}`;
  const to = `${subject.kind} ${quoted(subject.name, accountNamespaceOf(subject, binding))}`;
  return `RBAC: allowed by ${by} of ${roleRef.kind} ${quoted(roleRef.name)} to ${to}`;
}

function missingRole({ kind, name }: RoleRef): string {
  return `${kind.toLowerCase()}.${Roles.group} ${JSON.stringify(name)} not found`;
}

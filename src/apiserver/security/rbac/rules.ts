import type { PolicyRule } from "../../../api/types/rbac-v1.ts";

const ALL = "*";

/** The smallest thing that a rule can allow. Without a name, it is about every object of the resource. */
export type Permission = { readonly verb: string } & (
  | { readonly group: string; readonly resource: string; readonly subresource?: string; readonly name?: string }
  | { readonly path: string }
);

export function allows(rule: PolicyRule, permission: Permission): boolean {
  if (!lists(rule.verbs, permission.verb)) return false;
  if ("path" in permission) return rule.nonResourceURLs?.some((url) => coversPath(url, permission.path)) ?? false;
  const { group, resource, subresource, name } = permission;
  if (!lists(rule.apiGroups, group) || !coversResource(rule.resources, resource, subresource)) return false;
  return !rule.resourceNames?.length || rule.resourceNames.includes(name ?? "");
}

function lists(values: readonly string[] | undefined, value: string): boolean {
  return values?.some((listed) => listed === value || listed === ALL) ?? false;
}

function coversResource(listed: readonly string[] | undefined, resource: string, subresource?: string): boolean {
  if (!subresource) return lists(listed, resource);
  return lists(listed, `${resource}/${subresource}`) || (listed?.includes(`${ALL}/${subresource}`) ?? false);
}

function coversPath(pattern: string, path: string): boolean {
  if (!pattern.endsWith(ALL)) return pattern === path;
  let end = pattern.length;
  while (pattern[end - 1] === ALL) end--;
  return path.startsWith(pattern.slice(0, end));
}

/**
 * Every permission that the rules give and those held do not. A wildcard is taken literally here, so only another
 * wildcard covers it. Lazy, because a rule stands for the product of its lists.
 */
export function* uncovered(held: readonly PolicyRule[], rules: readonly PolicyRule[]): Generator<Permission> {
  for (const rule of rules) {
    for (const permission of permissionsOf(rule)) {
      if (!held.some((heldRule) => covers(heldRule, permission))) yield permission;
    }
  }
}

/** A rule for the empty name allows requests that name nothing, but that does not make it a rule for all names. */
function covers(rule: PolicyRule, permission: Permission): boolean {
  const isForAllNames = !("path" in permission) && permission.name === undefined;
  return !(isForAllNames && rule.resourceNames?.length) && allows(rule, permission);
}

function* permissionsOf(rule: PolicyRule): Generator<Permission> {
  const names = rule.resourceNames?.length ? rule.resourceNames : [undefined];
  for (const verb of rule.verbs ?? []) {
    for (const path of rule.nonResourceURLs ?? []) yield { verb, path };
    for (const group of rule.apiGroups ?? []) {
      for (const listed of rule.resources ?? []) {
        const slash = listed.indexOf("/");
        const isWhole = slash === -1 || slash === listed.length - 1;
        const target = isWhole
          ? { resource: listed }
          : { resource: listed.slice(0, slash), subresource: listed.slice(slash + 1) };
        for (const name of names) yield { verb, group, ...target, name };
      }
    }
  }
}

/** An upper bound on how many permissions the rules stand for. */
export function permissionCount(rules: readonly PolicyRule[]): number {
  const size = (values: readonly string[] | undefined): number => values?.length || 1;
  const countOf = ({ verbs, apiGroups, resources, resourceNames, nonResourceURLs }: PolicyRule): number =>
    size(verbs) * (size(apiGroups) * size(resources) * size(resourceNames) + (nonResourceURLs?.length ?? 0));
  return rules.reduce((total, rule) => total + countOf(rule), 0);
}

/** The fewest rules, one for each resource or path, that give just these permissions. */
export function rulesFor(permissions: Iterable<Permission>): PolicyRule[] {
  const rules = new Map<string, PolicyRule>();
  for (const permission of permissions) {
    const target = targetOf(permission);
    const key = JSON.stringify(target);
    rules.set(key, { ...target, verbs: [...new Set([...(rules.get(key)?.verbs ?? []), permission.verb])] });
  }
  return [...rules.values()];
}

function targetOf(permission: Permission): Omit<PolicyRule, "verbs"> {
  if ("path" in permission) return { nonResourceURLs: [permission.path] };
  const { group, resource, subresource, name } = permission;
  const resources = [subresource ? `${resource}/${subresource}` : resource];
  return { apiGroups: [group], resources, ...(name === undefined ? {} : { resourceNames: [name] }) };
}

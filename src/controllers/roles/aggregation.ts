import { matchesSelector, type Selector } from "../../api/labels.ts";
import { keyOf } from "../../api/object.ts";
import { type ClusterRole, ClusterRoles, type PolicyRule } from "../../api/types/rbac-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { withWeakCache } from "../../environment/bounded-map.ts";
import { type Action, update } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";

type Observed = { readonly role: ClusterRole; readonly roles: readonly ClusterRole[] };

const AGGREGATING = "aggregating";
const byAggregation: Indexer<ClusterRole> = (role) => (role.aggregationRule ? [AGGREGATING] : []);

/** Gives a ClusterRole with an `aggregationRule` the rules of the roles that it selects, and no others. */
export const roleAggregationController: Component = defineController<Observed>({
  name: "clusterrole-aggregation-controller",
  fieldManager: "clusterrole-aggregation-controller",
  setUp(on, { informers }) {
    const aggregating = informers.of(ClusterRoles).index(byAggregation);
    const roles = on.related(ClusterRoles, () => aggregating.get(AGGREGATING).map(keyOf));
    return {
      observe(key) {
        const role = roles.get(key);
        return role?.aggregationRule ? { role, roles: roles.list() } : undefined;
      },
      plan,
    };
  },
});

const identityOf = withWeakCache(2048, ({ verbs, apiGroups, resources, resourceNames, nonResourceURLs }: PolicyRule) =>
  JSON.stringify([verbs, apiGroups, resources, resourceNames, nonResourceURLs]),
);

function plan({ role, roles }: Observed): Action[] {
  const rules = gatheredRules(role, roles);
  if (deepEqual(rules, role.rules ?? [])) return [];
  return [update(ClusterRoles, { ...role, rules: rules.length > 0 ? rules : null })];
}

/**
 * A selected role may aggregate too, as `edit` does within `admin`. Its sources are followed rather than its rules
 * copied, so a change needs one write per role, and roles that select each other cannot keep a removed rule alive.
 */
function gatheredRules(target: ClusterRole, roles: readonly ClusterRole[]): PolicyRule[] {
  const selectedBy = (selector: Selector): ClusterRole[] =>
    roles
      .filter(({ metadata }) => matchesSelector(selector, metadata.labels))
      .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  const visited = new Set<ClusterRole>();
  const rulesOf = (role: ClusterRole): readonly PolicyRule[] => {
    if (visited.has(role)) return [];
    visited.add(role);
    if (!role.aggregationRule) return role.rules ?? [];
    return (role.aggregationRule.clusterRoleSelectors ?? []).flatMap(selectedBy).flatMap(rulesOf);
  };
  return [...new Map(rulesOf(target).map((rule) => [identityOf(rule), rule])).values()];
}

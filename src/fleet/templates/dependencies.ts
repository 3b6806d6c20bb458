import type { Binding, RequiredBy } from "../../api/fleet/work.ts";
import { isBeingDeleted, type KubeObject, keyOf } from "../../api/object.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { annotationOf, type KeyChanges } from "../fields.ts";
import { holdingsOf } from "../scheduling/holdings.ts";
import { templateKey } from "./reference.ts";
import { dependenciesOf, mayRunOlderPods } from "./workloads.ts";

/** On a binding: what its template needs in its namespace, such as `ConfigMap/settings,Secret/keys`. */
const DEPENDENCIES = "flotilla.dev/dependencies";

function listedIn(binding: Binding): string[] {
  return annotationOf(binding, DEPENDENCIES)?.split(",") ?? [];
}

/** What an edit stops naming stays until the rollout ends, because an old pod needs it to restart. */
export function dependencyMarks(binding: Binding, template: KubeObject, revisions: readonly KubeObject[]): KeyChanges {
  if (!binding.spec.propagateDeps) return { [DEPENDENCIES]: undefined };
  const needed = [template, ...revisions].flatMap(dependenciesOf).map(({ kind, name }) => `${kind}/${name}`);
  const lingering = mayRunOlderPods(template) ? listedIn(binding) : [];
  return { [DEPENDENCIES]: [...new Set([...needed, ...lingering])].join(",") || undefined };
}

/** By the key of each template that the binding's workload needs. */
export const byDependency: Indexer<Binding> = (binding) => {
  const listed = isBeingDeleted(binding) ? [] : listedIn(binding);
  return listed.map((entry) => {
    const [kind = "", name = ""] = entry.split("/");
    return templateKey({ apiVersion: "v1", kind, namespace: binding.metadata.namespace, name });
  });
};

/** A dependency also stays in a member that its user is still leaving. */
export function requiredBy(users: readonly Binding[]): RequiredBy[] {
  return users
    .toSorted((a, b) => keyOf(a).localeCompare(keyOf(b)))
    .map((user) => {
      const clusters = [...holdingsOf(user).keys()].sort().map((name) => ({ name }));
      const { namespace, name } = user.metadata;
      return { namespace, name, clusters: clusters.length > 0 ? clusters : undefined };
    });
}

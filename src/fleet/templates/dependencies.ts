import type { Binding, RequiredBy } from "../../api/fleet/work.ts";
import { isBeingDeleted, type KubeObject, keyOf } from "../../api/object.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { annotationOf, type KeyChanges } from "../fields.ts";
import { holdingsOf } from "../scheduling/holdings.ts";
import { templateKey } from "./reference.ts";
import { dependenciesOf } from "./workloads.ts";

/** On a binding: what its template needs in its namespace, such as `ConfigMap/settings,Secret/keys`. */
const DEPENDENCIES = "flotilla.dev/dependencies";

export function dependencyMarks(revisions: readonly KubeObject[], propagateDeps: boolean | undefined): KeyChanges {
  const needed = propagateDeps ? revisions.flatMap(dependenciesOf) : [];
  return { [DEPENDENCIES]: [...new Set(needed.map(({ kind, name }) => `${kind}/${name}`))].join(",") || undefined };
}

/** By the key of each template that the binding's workload needs. */
export const byDependency: Indexer<Binding> = (binding) => {
  const listed = isBeingDeleted(binding) ? undefined : annotationOf(binding, DEPENDENCIES);
  return (listed?.split(",") ?? []).map((entry) => {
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

import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { ClusterOverridePolicies, type OverridePolicy } from "../../api/fleet/policy.ts";
import { type Work, Works } from "../../api/fleet/work.ts";
import { isBeingDeleted, keyOf, keyOfRef, type ObjectRef } from "../../api/object.ts";
import { type Namespace, Namespaces } from "../../api/types/core-v1.ts";
import { messageOf } from "../../environment/errors.ts";
import { type Action, remove, together, warning } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { annotationOf } from "../fields.ts";
import { bindingKeyOf } from "../marks.ts";
import { isClusterNews } from "../members/condition.ts";
import { acceptsWorks } from "../members/lifecycle.ts";
import { isEdit } from "../templates/content.ts";
import { isSharedNamespace, referenceTo } from "../templates/reference.ts";
import { planWork, renderManifest } from "./render.ts";
import { workNameOf, workRef } from "./work.ts";

type Observed = {
  readonly namespace: Namespace | undefined;
  readonly works: readonly Work[];
  readonly clusters: readonly Cluster[];
  readonly overrides: readonly OverridePolicy[];
  workAt(ref: ObjectRef): Work | undefined;
};

/** On a Work: the namespace that it carries to its member without a policy. */
const SHARED_NAMESPACE = "flotilla.dev/shared-namespace";

const bySharedNamespace: Indexer<Work> = (work) => {
  const name = annotationOf(work, SHARED_NAMESPACE);
  return name === undefined ? [] : [name];
};

function plan({ namespace, works, clusters, overrides, workAt }: Observed): Action[] {
  if (namespace === undefined || isBeingDeleted(namespace)) {
    return [together(works.filter((work) => !isBeingDeleted(work)).map((work) => remove(Works, work)))];
  }
  // Opting out later takes nothing back: deleting a member's namespace would delete all that is in it.
  if (!isSharedNamespace(namespace)) return [];
  const name = workNameOf(referenceTo(namespace));
  const marks = { annotations: { [SHARED_NAMESPACE]: namespace.metadata.name } };
  const writes = clusters.filter(acceptsWorks).flatMap((cluster) => {
    const work = workRef(cluster.metadata.name, name);
    const existing = workAt(work);
    if (bindingKeyOf(existing) !== undefined) return [];
    try {
      const manifests = [renderManifest({ template: namespace, cluster, work, overrides })];
      return planWork(work, existing, { workload: { manifests } }, marks);
    } catch (error) {
      const message = `Nothing is sent to ${cluster.metadata.name}: ${messageOf(error)}`;
      return [warning(namespace, "ApplyOverridePolicyFailed", message)];
    }
  });
  return [together(writes)];
}

/** Gives every member the hub's namespaces. */
export const namespaceSharing: Component = defineController<Observed>({
  name: "namespaces",
  setUp(on) {
    const namespaces = on.primary(Namespaces);
    const everyShared = (): string[] => namespaces.list().filter(isSharedNamespace).map(keyOf);
    const clusters = on.related(Clusters, (...both) => (isClusterNews(...both) ? everyShared() : []));
    const overrides = on.related(ClusterOverridePolicies, everyShared);
    const works = on.related(Works, (current, previous) => {
      const work = current ?? previous;
      return work && isEdit(current, previous) ? bySharedNamespace(work) : [];
    });
    return {
      observe: (name) => ({
        namespace: namespaces.get(name),
        works: works.index(bySharedNamespace).get(name),
        clusters: clusters.list(),
        overrides: overrides.list(),
        workAt: (ref) => works.get(keyOfRef(ref)),
      }),
      plan,
    };
  },
});

/** Lets the cluster proxy act, in each member, as exactly those who may use it for that member. */
import { type Cluster, Clusters } from "../../api/fleet/cluster.ts";
import { CLUSTER_NAMESPACE, clusterOfNamespace, IMPERSONATOR } from "../../api/fleet/names.ts";
import { type Work, Works } from "../../api/fleet/work.ts";
import { type KubeObject, keyOf, keyOfRef, type ObjectRef } from "../../api/object.ts";
import { ClusterRoleBindings, ClusterRoles, type PolicyRule, type Subject } from "../../api/types/rbac-v1.ts";
import type { Action } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController } from "../../reconcile/controller.ts";
import { orAbsent } from "../fields.ts";
import { isClusterNews } from "../members/condition.ts";
import { acceptsWorks } from "../members/lifecycle.ts";
import { referenceTo } from "../templates/reference.ts";
import { planWork, renderManifest } from "./render.ts";
import { workNameOf, workRef } from "./work.ts";

type Observed = {
  readonly cluster: Cluster;
  readonly subjects: readonly Subject[];
  workAt(ref: ObjectRef): Work | undefined;
};

const IMPERSONATED = { User: "users", Group: "groups", ServiceAccount: "serviceaccounts" };

function opensProxy({ apiGroups = [], resources = [], resourceNames = [] }: PolicyRule, cluster: string): boolean {
  return (
    apiGroups.some((group) => group === "*" || group === Clusters.group) &&
    resources.some((resource) => ["*", "*/proxy", "clusters/proxy"].includes(resource)) &&
    (resourceNames.length === 0 || resourceNames.includes(cluster))
  );
}

function rulesFor(subjects: readonly Subject[]): PolicyRule[] {
  return Object.entries(IMPERSONATED).flatMap(([kind, resource]) => {
    const names = new Set(subjects.filter((subject) => subject.kind === kind).map(({ name }) => name));
    // A rule without names would allow everyone.
    if (names.size === 0) return [];
    return [{ apiGroups: [""], resources: [resource], verbs: ["impersonate"], resourceNames: [...names].sort() }];
  });
}

function plan({ cluster, subjects, workAt }: Observed): Action[] {
  const { apiVersion, group, kind } = ClusterRoles;
  const metadata = { name: IMPERSONATOR, uid: "" };
  const role = { apiVersion, kind, metadata, rules: orAbsent(rulesFor(subjects)) };
  const binding = {
    apiVersion,
    kind: ClusterRoleBindings.kind,
    metadata,
    roleRef: { apiGroup: group, kind, name: IMPERSONATOR },
    subjects: [{ kind: "ServiceAccount", namespace: CLUSTER_NAMESPACE, name: IMPERSONATOR }],
  };
  return [role, binding].flatMap((template: KubeObject) => {
    const work = workRef(cluster.metadata.name, workNameOf(referenceTo(template)));
    const manifest = renderManifest({ template, cluster, work, overrides: [], conflictResolution: "Overwrite" });
    return planWork(work, workAt(work), { workload: { manifests: [manifest] } });
  });
}

export const impersonationController: Component = defineController<Observed>({
  name: "impersonation",
  setUp(on) {
    const clusters = on.related(Clusters, (current, previous) =>
      current && isClusterNews(current, previous) ? [keyOf(current)] : [],
    );
    const everyCluster = (): string[] => clusters.list().map(keyOf);
    const roles = on.related(ClusterRoles, everyCluster);
    const bindings = on.related(ClusterRoleBindings, everyCluster);
    const works = on.related(Works, (_, previous) => {
      const cluster = clusterOfNamespace(previous?.metadata.namespace);
      return cluster && previous?.metadata.name.startsWith(IMPERSONATOR) ? [cluster] : [];
    });
    return {
      observe(name) {
        const cluster = clusters.get(name);
        if (!cluster?.spec.impersonatorSecretRef || !acceptsWorks(cluster)) return undefined;
        const subjects = bindings
          .list()
          .filter(({ roleRef }) => roles.get(roleRef.name)?.rules?.some((rule) => opensProxy(rule, name)))
          .flatMap((binding) => binding.subjects ?? []);
        return { cluster, subjects, workAt: (ref) => works.get(keyOfRef(ref)) };
      },
      plan,
    };
  },
});

import { type KubeObject, keyOf, keyOfRef } from "../../api/object.ts";
import { type StatefulSet, StatefulSets } from "../../api/types/apps-v1.ts";
import { PersistentVolumeClaims, Pods } from "../../api/types/core-v1.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { watchHistory } from "../workloads/history.ts";
import { watchDependants } from "../workloads/ownership.ts";
import { splitPodName } from "./identity.ts";
import { type Observed, plan } from "./plan.ts";

/** A set is found under the names of its pods and claims, less their ordinal: `default/db` and `default/data-db`. */
const byNameStem: Indexer<StatefulSet> = ({ metadata: { namespace, name }, spec }) => {
  const claimStems = (spec.volumeClaimTemplates ?? []).map((template) => `${template.metadata.name}-${name}`);
  return [name, ...claimStems].map((stem) => keyOfRef({ namespace, name: stem }));
};

export const statefulSetController = defineController<Observed>({
  name: "statefulset-controller",
  setUp(on) {
    const sets = on.primary(StatefulSets);
    const podsOf = watchDependants(on, Pods, sets, (set) => set.spec.selector);
    const historyOf = watchHistory(on, sets);

    function setsThatName(object: KubeObject | undefined): string[] {
      const stem = object && splitPodName(object.metadata.name)?.setName;
      if (stem === undefined) return [];
      const named = sets.index(byNameStem).get(keyOfRef({ namespace: object?.metadata.namespace, name: stem }));
      return named.map(keyOf);
    }
    const claims = on.related(PersistentVolumeClaims, (current, previous) => setsThatName(current ?? previous));
    // A pod that the set does not own may have been holding a name that it needs.
    on.related(Pods, (current, previous) => (current ? [] : setsThatName(previous)));

    return {
      observe(key) {
        const set = sets.get(key);
        if (set === undefined) return undefined;
        const { namespace } = set.metadata;
        return {
          set,
          pods: podsOf(set),
          history: historyOf(set),
          findClaim: (name) => claims.get(keyOfRef({ namespace, name })),
        };
      },
      plan,
    };
  },
});

import { type KubeObject, keyOf, keyOfRef } from "../../api/object.ts";
import { ConfigMaps, Secrets } from "../../api/types/core-v1.ts";
import { own } from "../../api/values.ts";
import { type Action, create } from "../../reconcile/actions.ts";
import { defineController } from "../../reconcile/controller.ts";
import type { Indexer } from "../../reconcile/indexes.ts";
import { CONFIG_FINGERPRINTS, type Guardable, hasOptedIn, RESTART_ON_CONFIG_CHANGE } from "../../rules/guards.ts";
import { type Observed, plan } from "./config-plan.ts";
import { configSourcesOf } from "./config-sources.ts";
import { GUARD_RULES, GUARDABLE_TYPES, guardKeyOf, watchGuarded } from "./guarded.ts";

/** Made when the first workload opts in. If it is lost, fingerprints are taken afresh and no pod restarts. */
const KEY_SECRET = { namespace: "kube-system", name: "flotilla-config-fingerprint-key" };

/** As `shop/secret/db`. */
const bySource: Indexer<Guardable> = (workload) => {
  if (!hasOptedIn(workload, RESTART_ON_CONFIG_CHANGE)) return [];
  return configSourcesOf(workload.spec.template.spec).map(({ id }) => `${workload.metadata.namespace}/${id}`);
};

function isOfConcern(workload: Guardable): boolean {
  const hasFingerprints = own(workload.metadata.annotations, CONFIG_FINGERPRINTS) !== undefined;
  return hasFingerprints || hasOptedIn(workload, RESTART_ON_CONFIG_CHANGE);
}

export const configRestartController = defineController<Observed | "no key">({
  name: "config-restart-controller",
  fieldManager: "flotilla-config-restart",
  rules: [...GUARD_RULES, { apiGroups: [""], resources: ["secrets"], verbs: ["create"] }],
  setUp(on, { informers, random }) {
    const guarded = watchGuarded(on, isOfConcern);

    function wakeUsers(current: KubeObject | undefined, previous: KubeObject | undefined): Iterable<string> {
      const object = current ?? previous;
      if (object === undefined || guarded.keys.size === 0) return [];
      if (keyOf(object) === keyOfRef(KEY_SECRET)) return guarded.keys;
      const source = `${object.metadata.namespace}/${object.kind.toLowerCase()}/${object.metadata.name}`;
      return GUARDABLE_TYPES.flatMap((type) => informers.of(type).index(bySource).get(source)).map(guardKeyOf);
    }
    const caches = { configmap: on.related(ConfigMaps, wakeUsers), secret: on.related(Secrets, wakeUsers) };

    function createKey(): Action {
      return create(Secrets, {
        metadata: KEY_SECRET,
        immutable: true,
        stringData: { key: random.uuid() + random.uuid() },
      });
    }

    return {
      observe(workloadKey) {
        const workload = guarded.get(workloadKey);
        if (workload === undefined || !isOfConcern(workload)) return undefined;
        const key = own(caches.secret.get(keyOfRef(KEY_SECRET))?.data, "key");
        if (key === undefined) return "no key";
        const { namespace } = workload.metadata;
        return { workload, key, find: ({ kind, name }) => caches[kind].get(keyOfRef({ namespace, name })) };
      },
      plan: (observed, nowMs) => (observed === "no key" ? [createKey()] : plan(observed, nowMs)),
    };
  },
});

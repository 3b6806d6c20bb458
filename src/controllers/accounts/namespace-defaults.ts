/** The two objects that every namespace needs before a pod in it can reach the API. */
import { isBeingDeleted, type KubeObject, keyOfRef, withMetadata } from "../../api/object.ts";
import type { ResourceType } from "../../api/resource-type.ts";
import { type ConfigMap, ConfigMaps, Namespaces, ServiceAccounts } from "../../api/types/core-v1.ts";
import { deepEqual } from "../../api/values.ts";
import { type Action, create, update } from "../../reconcile/actions.ts";
import type { Component } from "../../reconcile/component.ts";
import { defineController, type Triggers } from "../../reconcile/controller.ts";

type Observed<T> = { readonly namespace: string; readonly existing: T | undefined };

const DEFAULT_ACCOUNT = "default";
const ROOT_CA = "kube-root-ca.crt";
const DESCRIPTION_ANNOTATION = "kubernetes.io/description";
const DESCRIPTION = "The certificate authority with which a pod verifies the API server at kubernetes.default.svc.";

export const defaultAccountController: Component = defineController<Observed<KubeObject>>({
  name: "service-account-controller",
  setUp: (on) => ({
    observe: observeInEachNamespace(on, ServiceAccounts, DEFAULT_ACCOUNT),
    plan: ({ namespace, existing }) =>
      existing ? [] : [create(ServiceAccounts, { metadata: { namespace, name: DEFAULT_ACCOUNT } })],
  }),
});

export function rootCaPublisher(certificate: string): Component {
  return defineController<Observed<ConfigMap>>({
    name: "root-ca-cert-publisher",
    setUp: (on) => ({
      observe: observeInEachNamespace(on, ConfigMaps, ROOT_CA),
      plan: (observed) => planRootCa(observed, certificate),
    }),
  });
}

function planRootCa({ namespace, existing }: Observed<ConfigMap>, certificate: string): Action[] {
  const data = { "ca.crt": certificate };
  const annotations = { [DESCRIPTION_ANNOTATION]: DESCRIPTION, ...existing?.metadata.annotations };
  if (!existing) return [create(ConfigMaps, { metadata: { namespace, name: ROOT_CA, annotations }, data })];
  const wanted = { ...withMetadata(existing, { annotations }), data };
  return deepEqual(existing, wanted) ? [] : [update(ConfigMaps, wanted)];
}

/** Keyed by namespace. One that is being deleted is left alone. */
function observeInEachNamespace<T extends KubeObject>(
  on: Triggers,
  type: ResourceType<T>,
  name: string,
): (namespace: string) => Observed<T> | undefined {
  const namespaces = on.primary(Namespaces);
  const objects = on.related(type, (current, previous) => {
    const metadata = (current ?? previous)?.metadata;
    return metadata?.name === name && metadata.namespace ? [metadata.namespace] : [];
  });
  return (namespace) => {
    const found = namespaces.get(namespace);
    if (found === undefined || isBeingDeleted(found)) return undefined;
    return { namespace, existing: objects.get(keyOfRef({ namespace, name })) };
  };
}

import type { PodSpec } from "../../api/types/core-v1.ts";

/** A ConfigMap or Secret that a pod reads. */
export type ConfigSource = {
  /** Such as `secret/db`. */
  readonly id: string;
  readonly kind: "configmap" | "secret";
  readonly name: string;
  /** Whether the pod can start without it. */
  readonly isOptional: boolean;
};

type Reference = { readonly name?: string; readonly optional?: boolean } | undefined;

/** Each one once. Image pull secrets are left out: a running pod has no use for them. */
export function configSourcesOf({ containers, initContainers = [], volumes = [] }: PodSpec): ConfigSource[] {
  const sources = new Map<string, ConfigSource>();
  function add(kind: ConfigSource["kind"], reference: Reference): void {
    if (!reference?.name) return;
    const id = `${kind}/${reference.name}`;
    const isOptional = reference.optional === true && (sources.get(id)?.isOptional ?? true);
    sources.set(id, { id, kind, name: reference.name, isOptional });
  }
  for (const { env = [], envFrom = [] } of [...initContainers, ...containers]) {
    for (const { valueFrom } of env) {
      add("configmap", valueFrom?.configMapKeyRef);
      add("secret", valueFrom?.secretKeyRef);
    }
    for (const { configMapRef, secretRef } of envFrom) {
      add("configmap", configMapRef);
      add("secret", secretRef);
    }
  }
  for (const { configMap, secret, projected } of volumes) {
    add("configmap", configMap);
    add("secret", { name: secret?.secretName, optional: secret?.optional });
    for (const projection of projected?.sources ?? []) {
      add("configmap", projection.configMap);
      add("secret", projection.secret);
    }
  }
  return [...sources.values()];
}

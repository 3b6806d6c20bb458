import { bindingRefOf, CLUSTER_NAMESPACE, clusterOfNamespace } from "../../api/fleet/names.ts";
import type { TemplateRef } from "../../api/fleet/work.ts";
import { type KubeObject, keyOfRef, refOfKey } from "../../api/object.ts";
import { splitApiVersion } from "../../api/resource-type.ts";
import { groupKindOf, labelOf } from "../fields.ts";

export type KindRef = Pick<TemplateRef, "apiVersion" | "kind">;

const SKIP_PROPAGATION = "namespace.karmada.io/skip-auto-propagation";
const NEVER_TEMPLATES = ["Event", "Event.events.k8s.io", "Lease.coordination.k8s.io"];

export function referenceTo({ apiVersion, kind, metadata }: KubeObject): TemplateRef {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
}

/** Such as `apps/v1 Deployment shop/web`. */
export function templateKey(ref: TemplateRef): string {
  return `${ref.apiVersion} ${ref.kind} ${keyOfRef(ref)}`;
}

export function templateOfKey(key: string): TemplateRef {
  const [apiVersion = "", kind = "", ...nameParts] = key.split(" ");
  return { apiVersion, kind, ...refOfKey(nameParts.join(" ")) };
}

export function bindingKeyFor(ref: TemplateRef): string {
  return keyOfRef(bindingRefOf(ref));
}

export function isTemplateKind(kind: KindRef): boolean {
  const { group } = splitApiVersion(kind.apiVersion);
  const isTheFleets = group.endsWith(".karmada.io") || group === "fleet.flotilla.dev";
  return !isTheFleets && !NEVER_TEMPLATES.includes(groupKindOf(kind));
}

function isReserved(namespace: string): boolean {
  const isTheFleets = namespace === "karmada-system" || namespace === CLUSTER_NAMESPACE;
  return isTheFleets || namespace.startsWith("kube-") || clusterOfNamespace(namespace) !== undefined;
}

/** Whether a namespace goes to every member without a policy. */
export function isSharedNamespace(namespace: KubeObject): boolean {
  const { name } = namespace.metadata;
  return name !== "default" && !isReserved(name) && labelOf(namespace, SKIP_PROPAGATION)?.toLowerCase() !== "true";
}

/** Every cluster makes these two for itself, and the hub's would be wrong anywhere else. */
function isTheHubsOwn(object: KubeObject): boolean {
  const { namespace, name } = object.metadata;
  const kind = groupKindOf(object);
  if (kind === "ConfigMap") return name === "kube-root-ca.crt";
  return kind === "Service" && namespace === "default" && name === "kubernetes";
}

export function isTemplate(object: KubeObject): boolean {
  const { namespace = "", name } = object.metadata;
  if (groupKindOf(object) === "Namespace") return !isReserved(name) && !isSharedNamespace(object);
  return !isReserved(namespace) && !isTheHubsOwn(object);
}

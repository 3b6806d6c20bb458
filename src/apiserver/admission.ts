import type { KubeObject } from "../api/object.ts";
import type { ResourceNames } from "../api/resource-type.ts";
import type { JsonRecord } from "../api/values.ts";
import type { RequestContext, Transaction } from "./context.ts";
import type { Resource } from "./resource.ts";

export type Operation = "CREATE" | "UPDATE" | "DELETE" | "CONNECT";

/** What admission is asked about. A patch or an apply arrives as the create or update that it amounts to. */
export type Admission = RequestContext & {
  readonly operation: Operation;
  readonly resource: Resource;
  readonly subresource: string | undefined;
  /** The kind of `object`, which for a subresource such as `scale` is not the resource's. */
  readonly kind: Pick<ResourceNames, "group" | "version" | "kind">;
  readonly namespace: string | undefined;
  /** Empty while a generated name is still to be chosen. */
  readonly name: string;
  /** Undefined on a delete. On a connect it is the options object. Narrow it with `Pods.is(object)`. */
  readonly object: JsonRecord | undefined;
  readonly previous: KubeObject | undefined;
  /** The CreateOptions, UpdateOptions or DeleteOptions. */
  options(): JsonRecord | undefined;
  /** Conforms and defaults what a webhook sent back, as the request's own body was. */
  decode(value: unknown): JsonRecord;
};

/** The same question about a later form of the object. Naming each field is several times quicker than a spread. */
export function withObject(admission: Admission, object: JsonRecord, name: string = admission.name): Admission {
  const { server, user, request, manager, warn, annotate } = admission;
  const { operation, resource, subresource, kind, namespace, previous, options, decode } = admission;
  return {
    server,
    user,
    request,
    manager,
    warn,
    annotate,
    operation,
    resource,
    subresource,
    kind,
    namespace,
    name,
    object,
    previous,
    options,
    decode,
  };
}

/** Puts an object through the mutating plugins before this one again, so that they see what a webhook added. */
export type RepeatEarlier = (object: JsonRecord) => Promise<JsonRecord | undefined>;

/** Each phase refuses by throwing an ApiError. Return a promise only when there is something to wait for. */
export type AdmissionPlugin = {
  /** Plugins run in the order of `ADMISSION_ORDER`; others run, as installed, where it says "*". */
  readonly name: string;
  /** The plugin is asked only about these, such as `pods` or `deployments.apps`. The default is all. */
  readonly resources?: readonly string[];
  /** Returns the changed object, or undefined to leave it. */
  mutate?(admission: Admission, repeatEarlier: RepeatEarlier): JsonRecord | undefined | Promise<JsonRecord | undefined>;
  validate?(admission: Admission): void | Promise<void>;
  /** Runs last, with no other write between it and the commit. This is where quota is charged. */
  commit?(admission: Admission, transaction: Transaction): void;
};

export const ADMISSION_ORDER: readonly string[] = [
  "NamespaceLifecycle",
  "LimitRanger",
  "ServiceAccount",
  "NodeRestriction",
  "TaintNodesByCondition",
  "PodSecurity",
  "Priority",
  "DefaultTolerationSeconds",
  "DefaultStorageClass",
  "StorageObjectInUseProtection",
  "PersistentVolumeClaimResize",
  "RuntimeClass",
  "CertificateApproval",
  "CertificateSigning",
  "CertificateSubjectRestriction",
  "DefaultIngressClass",
  "*",
  "MutatingAdmissionWebhook",
  "ValidatingAdmissionPolicy",
  "ValidatingAdmissionWebhook",
  "ResourceQuota",
];

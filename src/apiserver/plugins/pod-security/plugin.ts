import { forbidden, invalidObject } from "../../../api/errors.ts";
import { qualifiedName } from "../../../api/resource-type.ts";
import { DaemonSets, Deployments, ReplicaSets, StatefulSets } from "../../../api/types/apps-v1.ts";
import { CronJobs, Jobs } from "../../../api/types/batch-v1.ts";
import {
  type Namespace,
  Namespaces,
  type Pod,
  Pods,
  type PodTemplateSpec,
  PodTemplates,
  ReplicationControllers,
} from "../../../api/types/core-v1.ts";
import { deepEqual } from "../../../api/values.ts";
import type { Admission, AdmissionPlugin } from "../../admission.ts";
import { allContainers } from "../../kinds/pods/containers.ts";
import { describeStandard, type Mode, standardOf, validatePolicyLabels, violationsOf } from "./policy.ts";

const WORKLOADS = [ReplicationControllers, ReplicaSets, Deployments, StatefulSets, DaemonSets, Jobs];
/** How many existing pods are checked when a namespace's standard is raised. */
const MAX_PODS_CHECKED = 3000;

/** Holds pods to the Pod Security Standard that their namespace names, and warns of templates that would fall short. */
export const podSecurity: AdmissionPlugin = {
  name: "PodSecurity",
  resources: [Namespaces, Pods, PodTemplates, CronJobs, ...WORKLOADS].map(qualifiedName),
  validate(admission) {
    const { object, previous, subresource } = admission;
    if (subresource !== undefined && subresource !== "ephemeralcontainers") return;
    if (Namespaces.is(object)) admitNamespace(object, admission);
    else if (!Pods.is(object)) report(templateOf(object), admission);
    else if (!Pods.is(previous) || runsSomethingNew(object, previous)) admitPod(object, admission);
  },
};

function templateOf(object: unknown): PodTemplateSpec | undefined {
  if (PodTemplates.is(object)) return object.template;
  if (CronJobs.is(object)) return object.spec.jobTemplate.spec.template;
  for (const type of WORKLOADS) if (type.is(object)) return object.spec.template;
  return undefined;
}

/** Other updates pass, so that a pod that predates the standard can still lose a finalizer or gain a label. */
function runsSomethingNew(pod: Pod, previous: Pod): boolean {
  const imagesOf = ({ spec }: Pod): unknown => allContainers(spec).map(({ image }) => image);
  return pod.spec !== previous.spec && !deepEqual(imagesOf(pod), imagesOf(previous));
}

/** The standard and how the pod falls short of it, or undefined if it does not. */
function shortfall(pod: PodTemplateSpec, mode: Mode, { server, namespace = "" }: Admission): string | undefined {
  const standard = standardOf(server.reader.get(Namespaces, { name: namespace })?.metadata.labels, mode);
  const violations = standard ? violationsOf(pod, standard) : [];
  if (standard === undefined || violations.length === 0) return undefined;
  return `PodSecurity ${describeStandard(standard)}: ${violations.map(({ reason, detail }) => `${reason} (${detail})`).join(", ")}`;
}

function admitPod(pod: Pod, admission: Admission): void {
  const refusal = shortfall(pod, "enforce", admission);
  if (refusal !== undefined) throw forbidden(Pods, pod.metadata.name, `violates ${refusal}`);
  report(pod, admission);
}

/** What the audit mode finds goes into the audit log. That is optional, so the server's own log gets it too. */
function report(pod: PodTemplateSpec | undefined, admission: Admission): void {
  if (pod === undefined) return;
  const warning = shortfall(pod, "warn", admission);
  if (warning !== undefined) admission.warn(`would violate ${warning}`);
  const finding = shortfall(pod, "audit", admission);
  if (finding === undefined) return;
  const { server, kind, namespace, name, user } = admission;
  admission.annotate?.("pod-security.kubernetes.io/audit-violations", `would violate ${finding}`);
  server.log.info(`audit: would violate ${finding}`, { kind: kind.kind, namespace, name, user: user.name });
}

function admitNamespace({ metadata: { name, labels } }: Namespace, { previous, server, warn }: Admission): void {
  const errors = validatePolicyLabels(labels);
  if (errors.length > 0) throw invalidObject(Namespaces, name, errors);
  const standard = standardOf(labels, "enforce");
  if (previous === undefined || standard === undefined) return;
  const before = standardOf(previous.metadata.labels, "enforce");
  const isNoStricter =
    before?.version === standard.version && (before.level === standard.level || before.level === "restricted");
  if (isNoStricter) return;

  const pods = server.reader.list(Pods, name);
  const podsByReasons = new Map<string, string[]>();
  for (const pod of pods.slice(0, MAX_PODS_CHECKED)) {
    const reasons = violationsOf(pod, standard)
      .map(({ reason }) => reason)
      .join(", ");
    if (reasons === "") continue;
    const names = podsByReasons.get(reasons) ?? [];
    names.push(pod.metadata.name);
    podsByReasons.set(reasons, names);
  }
  if (pods.length > MAX_PODS_CHECKED)
    warn(
      `new PodSecurity enforce level only checked against the first ${MAX_PODS_CHECKED} of ${pods.length} existing pods`,
    );
  if (podsByReasons.size > 0)
    warn(
      `existing pods in namespace "${name}" violate the new PodSecurity enforce level ${describeStandard(standard)}`,
    );
  for (const [reasons, names] of podsByReasons) warn(`${summarize(names)}: ${reasons}`);
}

function summarize([first, ...others]: readonly string[]): string {
  if (others.length === 0) return `${first}`;
  return `${first} (and ${others.length} other ${others.length === 1 ? "pod" : "pods"})`;
}
